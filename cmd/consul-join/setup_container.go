package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
)

// findAgent reads the command line of the agent that run starts: this run's, or
// in a container, that of the run which is its first process.
func (in *invocation) findAgent() {
	switch {
	case in.command.id == cmdRun:
		in.agentPaths = consulconfig.CommandLine(in.program, in.getenv)
	case in.command.id&(oneShot|cmdWait) != 0 && os.Getpid() != 1:
		first, _ := os.ReadFile("/proc/1/cmdline") // without it, there is nothing to follow
		in.followRun(strings.Split(strings.TrimSuffix(string(first), "\x00"), "\x00"))
	}
}

// followRun takes over what the command line of a run says of its agent, unless
// this command's flags name one. An init such as tini may come before it.
func (in *invocation) followRun(argv []string) {
	at := slices.Index(argv, "run")
	if at < 1 || !strings.HasPrefix(filepath.Base(argv[at-1]), "consul-join") {
		return
	}
	agentFlags := flagGroups[0].flags
	run := &invocation{getenv: in.getenv}
	if slices.ContainsFunc(agentFlags, func(f flagSpec) bool { return in.origins[f.name] == "--"+f.name }) || run.parse(argv[at:]) != nil {
		return
	}
	in.client, in.configPaths, in.agentPaths = run.client, run.configPaths, consulconfig.CommandLine(run.program, in.getenv)
	for _, f := range agentFlags {
		if in.origins[f.name] = run.origins[f.name]; in.origins[f.name] == "--"+f.name {
			in.origins[f.name] += " of consul-join run"
		}
	}
	in.gossipKeyFile = cmp.Or(in.gossipKeyFile, run.gossipKeyFile)
	if len(in.operands)+len(in.targetText) == 0 && in.wan == run.wan {
		in.operands, in.targetText, in.port, in.dnsTCP = run.operands, run.targetText, cmp.Or(in.port, run.port), in.dnsTCP || run.dnsTCP
		if len(in.dnsServers) == 0 {
			in.dnsServers = run.dnsServers
		}
		if len(in.allow) == 0 {
			in.allow = run.allow
		}
	}
}

// allConfigPaths has the agent's own last, since they are what it goes by.
func (in *invocation) allConfigPaths() []consulconfig.Path {
	return slices.Concat(in.configPaths, in.agentPaths)
}
