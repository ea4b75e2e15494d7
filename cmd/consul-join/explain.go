package main

import (
	"cmp"

	"github.com/consul-join/consul-join/join"
)

// printExplanation prints the whole picture, with the verdict last, where the
// eye lands when the page has scrolled.
func (in *invocation) printExplanation(report join.Report, s *setup) {
	if in.json {
		in.stdout.json(struct {
			join.Report
			Settings []setting `json:"settings"`
		}{report, s.settings})
		return
	}
	if in.quiet {
		in.printResult(report)
		return
	}

	out := in.stdout
	printSettings(out, s.settings)
	if report.Agent != nil {
		out.line(out.paint(bold, "agent"), "")
		printAgent(out, report.Agent, report.Pool)
	}
	if len(report.Targets) > 0 {
		out.line(out.paint(bold, "targets"), "")
		printTargets(out, report.Targets, true)
	}

	out.line("", "")
	for _, warning := range report.Warnings {
		out.line(out.paint(yellow, "warning:"), warning)
	}
	if report.Err() == nil { // otherwise the verdict says it
		for _, finding := range report.Findings {
			printFinding(out, finding)
		}
	}
	in.printVerdict(out, report)
	out.line(out.paint(bold, "ensure would:"), report.Plan)
	printHint(out, cmp.Or(report.Hint, nextAfterSuccess(report)))
}

func nextAfterSuccess(report join.Report) string {
	switch {
	case len(report.Findings) > 0:
		return "fix the problems above; consul-join doctor tests the rest"
	case !report.Ready:
		return "run consul-join doctor, to find out why there is no leader"
	case len(report.Warnings) > 0:
		return "look into the warnings above; consul-join doctor tests the rest"
	}
	return "nothing to do"
}

func printSettings(out *stream, settings []setting) {
	out.line(out.paint(bold, "settings"), "")
	for _, setting := range settings {
		out.linef("  %-16s %s  (from %s)", setting.Name, setting.Value, setting.Source)
	}
}

func printAgent(out *stream, agent *join.AgentReport, pool join.Pool) {
	row := func(name, value string) { out.linef("  %-16s %s", name, value) }
	row("name", agent.Name)
	row("address", agent.Address.String()+" ("+pool.String()+")")
	row("role", agent.Role.String())
	row("datacenter", agent.Datacenter)
	row("version", agent.Version)
	switch {
	case agent.Leader.IsValid():
		row("leader", agent.Leader.String())
	case pool == join.LAN:
		row("leader", "none")
	}
	switch {
	case !agent.Encrypted:
		row("gossip", "not encrypted")
	case agent.GossipKey == "":
		row("gossip", "encrypted; no key was read, so no target's member list could be read (pass --gossip-key-file)")
	default:
		row("gossip", "encrypted; the key is from "+agent.GossipKey)
	}
}
