package main

import "github.com/consul-join/consul-join/join"

// outputOptions holds what the flags that shape a result said.
type outputOptions struct {
	json, quiet, verbose, healthcheck, man bool
	format                                 format // empty is text
	untilHealthy                           bool
	muted                                  []join.Code
	gone                                   []string
}

var outputFlags = flagGroup{"Output", []flagSpec{
	{name: "json", commands: takeSettings | cmdVersion,
		help: "Print one JSON object; for watch and run, log in JSON",
		set:  into(func(o *options) *bool { return &o.json }, parseSwitch)},
	{name: "format", value: "text|dot|mermaid|nagios|prometheus", commands: cmdSurvey | cmdDoctor,
		help: "For survey, dot or mermaid; for doctor, nagios or prometheus (default text)",
		set:  into(func(o *options) *format { return &o.format }, parseFormat)},
	{name: "mute", value: "CODE", commands: cmdDoctor, repeatable: true,
		help: "Show this finding, but keep it out of the verdict and the exit code",
		set:  func(o *options, text string) error { return appendEach(&o.muted, text, parseFindingCode) }},
	{name: "gone", value: "NODE", commands: cmdDoctor, repeatable: true,
		help: "This silent server will never return, so offer the recovery of a lost quorum",
		set:  func(o *options, text string) error { return appendEach(&o.gone, text, parseText) }},
	{name: "wait", commands: cmdDoctor,
		help: "Try again until nothing is an error, or --timeout ends (then 2m by default)",
		set:  into(func(o *options) *bool { return &o.untilHealthy }, parseSwitch)},
	{name: "quiet", commands: takeSettings,
		help: "Say nothing unless it fails",
		set:  into(func(o *options) *bool { return &o.quiet }, parseSwitch)},
	{name: "verbose", commands: takeSettings,
		help: "Show every try, every address and every check",
		set:  into(func(o *options) *bool { return &o.verbose }, parseSwitch)},
	{name: "healthcheck", commands: oneShot,
		help: "Make check, explain and doctor exit only 0 or 1, as Docker expects",
		set:  into(func(o *options) *bool { return &o.healthcheck }, parseSwitch)},
	{name: "listen", value: "HOST:PORT", commands: longRunning,
		help: "Serve /healthz, /readyz, /status and /metrics here",
		set:  into(func(o *options) *string { return &o.listen }, parseListenAddress)},
	{name: "write", value: "FILE", commands: cmdPreflight,
		help: "Save the addresses that are safe to join as retry_join, in this .hcl or .json file for Consul",
		set:  into(func(o *options) *string { return &o.writeFile }, parseJoinFileName)},
	{name: "man", commands: cmdHelp,
		help: "Print the manual page, in roff",
		set:  into(func(o *options) *bool { return &o.man }, parseSwitch)},
}}
