package main

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

func preflightCommand() *command {
	return &command{
		id: cmdPreflight, name: "preflight", arguments: "[flags] [TARGET...] [-- PROGRAM ARG...]",
		timeout: join.DefaultPreflightTimeout, run: runPreflight,
		summary: "Check that starting the agent won't merge clusters or duplicate a node",
		details: "It reads the member list at the targets, " +
			"and at each address in the agent's retry_join and Serf snapshot. " +
			"With -- PROGRAM, it reads the agent's flags from that command line, and then runs it in its own place. " +
			"It exits 78 only for harm that it has seen, and 0 for whatever is down, slow or unreadable.",
		examples: []example{
			{"Stop a cloned host before it displaces the original", "consul-join preflight"},
			{"Check the start, and then start the agent", "consul-join preflight -- consul agent -config-dir /etc/consul.d"},
			{"Give an auto_encrypt client the servers behind an SRV name", "consul-join preflight --write /etc/consul.d/join.hcl _gossip._tcp.example.com"},
		},
	}
}

func parseJoinFileName(name string) (string, error) {
	if ext := filepath.Ext(name); name != "" && ext != ".hcl" && ext != ".json" {
		return "", errors.New("give a name that ends in .hcl or .json, or Consul will not read it")
	}
	return name, nil
}

func runPreflight(in *invocation) int {
	typed, err := discover.Parse(slices.Concat(in.operands, in.targetText)...)
	if err != nil {
		return in.fail(badTargets(err, ""))
	}
	ctx, stopListening := untilSignal(noTimeout)
	defer stopListening()
	v := in.vet(ctx, in.timeout, typed)
	if caught := stopListening(); caught != 0 {
		return in.interrupted(caught, "preflight")
	}
	var program []string
	if v.Clear && in.program != nil {
		program = in.programToBecome(v)
	}
	in.printVetting(v)
	if program == nil {
		return v.ExitCode()
	}
	return in.become(program)
}

func (in *invocation) printVetting(v *vetting) {
	if in.json {
		in.stdout.json(v)
		return
	}
	if in.quiet && v.Clear {
		return
	}
	in.printWarnings(v.Warnings)
	out := in.stdout
	if in.quiet || in.program != nil {
		out = in.stderr // standard output is the program's
	}
	if !in.quiet {
		printFound(out, v.profile)
		printChecks(out, v.Checks)
	}
	for _, finding := range v.Findings {
		printFinding(out, finding)
	}
	if v.Changed {
		out.linef("wrote %s to %s", spaced(v.Addresses), in.writeFile)
	} else if in.verbose && len(v.Addresses) > 0 {
		out.linef("safe to join: %s", spaced(v.Addresses))
	}
	switch {
	case !v.Clear:
		out.line(out.paint(red, "refused:"), v.Message)
	case v.Vetted == 0 || v.Unvetted != "":
		out.line(out.paint(yellow, "not vetted:"), v.Message)
	default:
		out.line(out.paint(green, "clear:"), v.Message)
	}
}
