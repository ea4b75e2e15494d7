package main

import (
	"net/netip"
	"strings"

	"github.com/consul-join/consul-join/join"
)

// printAddresses prints resolve's result. Standard output stays a list that
// file= can read: chains are comments, and a failure goes to standard error.
func (in *invocation) printAddresses(report join.Report, _ *setup) {
	if in.json {
		in.stdout.json(report)
		return
	}
	if !in.quiet {
		in.printWarnings(report.Warnings)
	}
	if report.Err() != nil {
		in.printVerdict(in.stderr, report)
		printTargets(in.stderr, report.Targets, in.verbose)
		printHint(in.stderr, report.Hint)
		return
	}

	printed := map[netip.AddrPort]bool{}
	for _, target := range report.Targets {
		if in.verbose && !isLiteral(target) {
			in.stdout.linef("# %s", chain(target))
		}
		var via string
		for _, a := range target.Addresses {
			if next := strings.Join(a.Via, " -> "); in.verbose && next != via && next != "" {
				via = next
				in.stdout.linef("#   %s", via)
			}
			switch {
			case a.State == join.StateDropped && in.verbose:
				in.stdout.linef("# %s %s", a.Address, a.Detail)
			case a.State != join.StateDropped && !printed[a.Address]:
				printed[a.Address] = true
				in.stdout.line("", a.Address.String())
			}
		}
	}
}
