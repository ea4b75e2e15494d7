package main

// outputOptions holds what the flags that shape a result said.
type outputOptions struct {
	json, quiet, verbose, healthcheck, man bool
	format                                 format // empty is text
}

var outputFlags = flagGroup{"Output", []flagSpec{
	{name: "json", commands: takeSettings | cmdVersion,
		help: "Print one JSON object; for watch and run, log in JSON",
		set:  into(func(o *options) *bool { return &o.json }, parseSwitch)},
	{name: "format", value: "text|dot|mermaid", commands: cmdSurvey,
		help: "Print a report, or a picture for Graphviz or Mermaid (default text)",
		set:  into(func(o *options) *format { return &o.format }, parseFormat)},
	{name: "quiet", commands: takeSettings,
		help: "Say nothing unless it fails",
		set:  into(func(o *options) *bool { return &o.quiet }, parseSwitch)},
	{name: "verbose", commands: takeSettings,
		help: "Show every round and every address",
		set:  into(func(o *options) *bool { return &o.verbose }, parseSwitch)},
	{name: "healthcheck", commands: oneShot,
		help: "Make check, explain and doctor exit only 0 or 1, as Docker expects",
		set:  into(func(o *options) *bool { return &o.healthcheck }, parseSwitch)},
	{name: "listen", value: "HOST:PORT", commands: longRunning,
		help: "Serve /healthz, /readyz, /status and /metrics here",
		set:  into(func(o *options) *string { return &o.listen }, parseListenAddress)},
	{name: "write", value: "FILE", commands: cmdPreflight,
		help: "Save the vetted addresses as retry_join, in this .hcl or .json file for Consul",
		set:  into(func(o *options) *string { return &o.writeFile }, parseJoinFileName)},
	{name: "man", commands: cmdHelp,
		help: "Print the manual page, in roff",
		set:  into(func(o *options) *bool { return &o.man }, parseSwitch)},
}}
