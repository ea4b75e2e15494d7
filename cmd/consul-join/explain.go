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
	out.line(out.paint(bold, "settings"), "")
	for _, setting := range s.settings {
		out.linef("  %-16s %s  (from %s)", setting.Name, setting.Value, setting.Source)
	}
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
	in.printVerdict(out, report)
	out.line(out.paint(bold, "ensure would:"), report.Plan)
	report.Hint = cmp.Or(report.Hint, "nothing to do")
	printHint(out, report)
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
		row("gossip", "encrypted; no key was read, so no pool could be (see --gossip-key-file)")
	default:
		row("gossip", "encrypted; the key is from "+agent.GossipKey)
	}
}
