package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/supervisor"
)

// followSupervisor is for a command in a container whose first process is a run or a watch.
func (in *invocation) followSupervisor() {
	if in.findConfig && in.command.id&(oneShot|cmdWait) != 0 {
		in.follow(supervisor.CommandLine())
	}
}

// follow takes over the targets and agent flags on such a command line, unless
// this command's flags name an agent. An init such as tini may come before it.
func (in *invocation) follow(argv []string) {
	at := slices.IndexFunc(argv, func(word string) bool { return word == "run" || word == "watch" })
	if at < 1 || !strings.HasPrefix(filepath.Base(argv[at-1]), "consul-join") {
		return
	}
	agentFlags := flagGroups[0].flags
	run := &invocation{getenv: in.getenv}
	if slices.ContainsFunc(agentFlags, func(f flagSpec) bool { return in.origins[f.name] == "--"+f.name }) || run.parse(argv[at:]) != nil {
		return
	}
	in.client, in.configPaths = run.client, run.configPaths
	for _, f := range agentFlags {
		in.origins[f.name] = run.origins[f.name]
		if in.origins[f.name] == "--"+f.name {
			in.origins[f.name] += " of consul-join " + argv[at]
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
