package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join"
)

const defaultGrace = 30 * time.Second

// flagSpec is a row of the table behind parsing, help, the man page and the completions.
type flagSpec struct {
	name     string
	value    string // what it takes, in help's words; empty for a switch
	commands commandSet
	help     string
	set      func(o *options, text string) error
	show     func(o *options) string // its value, if explain lists it among the settings

	repeatable     bool   // its variable holds a list
	consulVariable string // the consul command's variable for the same thing
	hidden         bool   // another spelling, with no variable of its own
}

type flagGroup struct {
	title string
	flags []flagSpec
}

func (f *flagSpec) variable() string {
	return "CONSUL_JOIN_" + strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
}

func (f *flagSpec) takesPath() bool { return f.value == "FILE" || f.value == "DIR" }

//nolint:gosec // the names of variables are not credentials
var flagGroups = []flagGroup{{"Agent", []flagSpec{
	{name: "http-addr", value: "ADDR", commands: reachAgent, consulVariable: "CONSUL_HTTP_ADDR",
		help: "The agent's API: HOST:PORT, an https:// URL, or a socket (default: found, or 127.0.0.1:8500)",
		set:  into(func(o *options) *string { return &o.client.Address }, parseText)},
	{name: "token", value: "TOKEN", commands: reachAgent, consulVariable: "CONSUL_HTTP_TOKEN",
		help: "The ACL token; other users can read a command line, so prefer --token-file",
		set:  into(func(o *options) *string { return &o.client.Token }, parseText)},
	{name: "token-file", value: "FILE", commands: reachAgent, consulVariable: "CONSUL_HTTP_TOKEN_FILE",
		help: "A file that holds the ACL token; a blank one is no token",
		set:  into(func(o *options) *string { return &o.client.TokenFile }, parseText)},
	{name: "ca-file", value: "FILE", commands: reachAgent, consulVariable: "CONSUL_CACERT",
		help: "The CA that signed the agent's certificate",
		set:  into(func(o *options) *string { return &o.client.CAFile }, parseText)},
	{name: "ca-path", value: "DIR", commands: reachAgent, consulVariable: "CONSUL_CAPATH",
		help: "A directory of CA certificates, in place of --ca-file",
		set:  into(func(o *options) *string { return &o.client.CAPath }, parseText)},
	{name: "client-cert", value: "FILE", commands: reachAgent, consulVariable: "CONSUL_CLIENT_CERT",
		help: "A certificate, for an agent that verifies its clients",
		set:  into(func(o *options) *string { return &o.client.CertFile }, parseText)},
	{name: "client-key", value: "FILE", commands: reachAgent, consulVariable: "CONSUL_CLIENT_KEY",
		help: "The private key of --client-cert",
		set:  into(func(o *options) *string { return &o.client.KeyFile }, parseText)},
	{name: "tls-server-name", value: "NAME", commands: reachAgent, consulVariable: "CONSUL_TLS_SERVER_NAME",
		help: "The name to expect in the agent's certificate",
		set:  into(func(o *options) *string { return &o.client.ServerName }, parseText)},
	{name: "config-dir", value: "DIR", commands: takeSettings, repeatable: true,
		help: "Take targets and settings from a directory of Consul's configuration",
		set:  addConfigPath},
	{name: "config-file", value: "FILE", commands: takeSettings, repeatable: true,
		help: "Take targets and settings from one file of Consul's configuration",
		set:  addConfigPath},
	{name: "find-config", commands: takeSettings,
		help: "Find the agent, its flags and its files; on unless you give =false",
		set:  into(func(o *options) *bool { return &o.findConfig }, parseSwitch)},
}}, {"Targets", []flagSpec{
	{name: "port", value: "PORT", commands: findServers,
		help: "The port for targets without one (default: the agent's own gossip port)",
		set:  into(func(o *options) *uint16 { return &o.port }, parsePort),
		show: func(o *options) string { return strconv.Itoa(int(o.port)) }},
	{name: "dns-server", value: "IP[:PORT]", commands: findServers, repeatable: true,
		help: "Ask this DNS server, and not the host's resolver",
		set:  func(o *options, text string) error { return appendEach(&o.dnsServers, text, parseDNSServer) },
		show: func(o *options) string { return spaced(o.dnsServers) }},
	{name: "dns-tcp", commands: findServers,
		help: "Make DNS queries over TCP",
		set:  into(func(o *options) *bool { return &o.dnsTCP }, parseSwitch),
		show: func(o *options) string { return strconv.FormatBool(o.dnsTCP) }},
	{name: "allow-cidr", value: "CIDR", commands: findServers, repeatable: true,
		help: "Drop, and report, every address outside these networks",
		set:  func(o *options, text string) error { return appendEach(&o.allow, text, parseNetwork) },
		show: func(o *options) string { return spaced(o.allow) }},
	{name: "retry-join", value: "TARGET", commands: findServers, hidden: true, set: addTarget},
	{name: "join", value: "TARGET", commands: findServers, hidden: true, set: addTarget},
}}, {"Policy", []flagSpec{
	{name: "wan", commands: reachAgent &^ cmdRestart,
		help: "Work on the WAN pool, between datacenters",
		set:  into(func(o *options) *bool { return &o.wan }, parseSwitch),
		show: func(o *options) string { return strconv.FormatBool(o.wan) }},
	{name: "require", value: "any|all|server|N", commands: applyRule,
		help: "How many of the targets' addresses must be alive members; server accepts any alive server (default any)",
		set:  into(func(o *options) *join.Requirement { return &o.policy.Require }, join.ParseRequirement),
		show: func(o *options) string { return o.policy.Require.String() }},
	{name: "allow-alone", commands: applyRule,
		help: "Succeed if this agent is a target and nobody else can be joined",
		set:  into(func(o *options) *bool { return &o.policy.AllowAlone }, parseSwitch),
		show: func(o *options) string { return strconv.FormatBool(o.policy.AllowAlone) }},
	{name: "allow-merge", commands: applyRule | cmdPreflight,
		help: "Join even if that merges two clusters; this can corrupt the data of both",
		set:  into(func(o *options) *bool { return &o.policy.AllowMerge }, parseSwitch),
		show: func(o *options) string { return strconv.FormatBool(o.policy.AllowMerge) }},
	{name: "follow", value: "replacement|any", commands: applyRule | cmdPreflight,
		help: "What a client joins once its servers have failed: only a cluster that has replaced them, " +
			"or any that the targets name, which can merge two clusters (default replacement)",
		set:  into(func(o *options) *join.Follow { return &o.policy.Follow }, join.ParseFollow),
		show: func(o *options) string { return o.policy.Follow.String() }},
	{name: "ready", commands: applyRule,
		help: "Succeed only once the agent can also reach a leader; this never delays a join",
		set:  into(func(o *options) *bool { return &o.ready }, parseSwitch),
		show: func(o *options) string { return strconv.FormatBool(o.ready) }},
	{name: "gossip-key-file", value: "FILE", commands: applyRule | cmdPreflight | cmdSurvey,
		help: "A file with the gossip key or a Consul keyring, to read an encrypted pool's member list",
		set:  into(func(o *options) *string { return &o.gossipKeyFile }, parseText),
		show: func(o *options) string { return o.gossipKeyFile }},
	{name: "reach", commands: cmdSurvey,
		help: "Ping every alive member, and have each server probe the others",
		set:  into(func(o *options) *bool { return &o.reach }, parseSwitch)},
	{name: "lock", commands: cmdRestart,
		help: "Take turns through Consul's lock; give =false if the servers are already taken one at a time",
		set:  into(func(o *options) *bool { return &o.lock }, parseSwitch)},
	{name: "preflight", commands: cmdRun,
		help: "Check that the start is safe, as preflight does; on unless you give =false",
		set:  into(func(o *options) *bool { return &o.preflight }, parseSwitch)},
}}, conditionFlags, {"Timing", []flagSpec{
	{name: "timeout", value: "DURATION", commands: takeSettings | cmdStart,
		help: "Give up after this long; 0 is never",
		set:  into(func(o *options) *time.Duration { return &o.timeout }, parseDuration),
		show: func(o *options) string { return o.timeout.String() }},
	{name: "backoff-min", value: "DURATION", commands: applyRule,
		help: "The first wait between tries; each is 1.5 times the last (default 100ms)",
		set:  into(func(o *options) *time.Duration { return &o.backoffMin }, parsePause),
		show: func(o *options) string { return o.backoffMin.String() }},
	{name: "backoff-max", value: "DURATION", commands: applyRule,
		help: "The longest wait between tries (default 10s)",
		set:  into(func(o *options) *time.Duration { return &o.backoffMax }, parsePause),
		show: func(o *options) string { return o.backoffMax.String() }},
	{name: "retry-max", value: "N", commands: oneShot,
		help: "Stop ensure after N retries; 0 is no limit",
		set:  into(func(o *options) *int { return &o.retryMax }, parseCount),
		show: func(o *options) string { return strconv.Itoa(o.retryMax) }},
	{name: "interval", value: "DURATION", commands: longRunning,
		help: "The wait between checks while joined; a change at the agent starts one sooner (default 55s)",
		set:  into(func(o *options) *time.Duration { return &o.interval }, parsePause)},
	{name: "grace", value: "DURATION", commands: cmdRun,
		help: "The time between SIGTERM and SIGKILL (default 30s)",
		set:  into(func(o *options) *time.Duration { return &o.grace }, parseDuration)},
}}, outputFlags}

// flagsOf lists the flags that any of the commands takes.
func flagsOf(commands commandSet) []*flagSpec {
	var specs []*flagSpec
	for _, group := range flagGroups {
		specs = append(specs, group.of(commands)...)
	}
	return specs
}

func (g flagGroup) of(commands commandSet) []*flagSpec {
	var specs []*flagSpec
	for i := range g.flags {
		if g.flags[i].commands&commands != 0 {
			specs = append(specs, &g.flags[i])
		}
	}
	return specs
}

func findFlag(name string) *flagSpec {
	for _, group := range flagGroups {
		for i := range group.flags {
			if group.flags[i].name == name {
				return &group.flags[i]
			}
		}
	}
	return nil
}

// into makes a flag's setter from its field and its parser.
func into[T any](field func(*options) *T, parse func(string) (T, error)) func(*options, string) error {
	return func(o *options, text string) (err error) {
		*field(o), err = parse(text)
		return err
	}
}

func addConfigPath(o *options, name string) error {
	if name != "" {
		o.configPaths = append(o.configPaths, name)
	}
	return nil
}

func addTarget(o *options, text string) error {
	o.targetText = append(o.targetText, text)
	return nil
}

func spaced[T fmt.Stringer](values []T) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = value.String()
	}
	return strings.Join(words, " ")
}
