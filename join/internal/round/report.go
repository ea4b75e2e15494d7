package round

import (
	"cmp"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wording"
)

// words gives the round as the wording package takes it.
func (r *round) words(d rule.Decision) wording.Round {
	words := wording.Round{Facts: &r.facts, Decision: d, OutOfTime: r.pace.OutOfTime,
		OwnPort: r.config.Configured.OwnPort(r.facts.Self, r.config.Pool)}
	if d.Verdict.Reason == cluster.CodeUnresolved {
		words.Unresolved = r.targets.Unresolved()
	}
	return words
}

// report tells how a round ended: with a verdict, or else with a failure.
func (r *round) report(d rule.Decision, failure *cluster.Error) cluster.Report {
	// A root cause stands alone: the targets would only list its symptoms.
	if failure != nil {
		report := cluster.ReportOf(failure)
		report.Agent, report.Joins = r.agentReport(), r.attempts
		return report
	}
	words := r.words(d)
	report := r.report(d, words.Result())
	report.Joined, report.Confirmed = d.Verdict.Joined(), d.Listing.Standing == rule.Listed
	report.Warn(r.run.warnings...)
	report.Warn(words.Choice()...)
	report.Warn(r.targets.Warnings(report.Joined, r.pace.OutOfTime)...)
	report.Warn(words.Warnings()...)
	if r.keys.problem != nil {
		report.Warn(r.keys.problem.Message)
	}
	switch d.Verdict.Reason {
	case cluster.CodeAccessDenied, cluster.CodeAgentLeft, cluster.CodeWANUnavailable:
	default:
		report.Targets = r.targetReports(words)
	}
	return report
}

func (r *round) agentReport() *cluster.AgentReport {
	report := cluster.NewAgentReport(r.facts.Self, r.config.Pool, r.facts.Raft)
	if report != nil {
		report.GossipKey = r.keys.source
	}
	return report
}

func (r *round) targetReports(words wording.Round) []cluster.TargetReport {
	judged := make(map[netip.AddrPort]rule.Judgement, len(words.Judged))
	for i, j := range words.Judged {
		judged[words.Addresses[i].AddrPort] = j
	}

	reports := make([]cluster.TargetReport, len(r.targets.Answers))
	for i, a := range r.targets.Answers {
		report := cluster.TargetReport{
			Target:    a.Target.String(),
			CNAMEs:    append([]string{}, a.CNAMEs...),
			Error:     r.targets.Problem(a, r.pace.OutOfTime),
			Addresses: make([]cluster.AddressReport, 0, len(a.Endpoints)+len(a.Dropped)),
		}
		for _, endpoint := range a.Endpoints {
			addr := r.targets.AddrPort(endpoint)
			found := addressReport(words, addr, judged[addr])
			found.Via = endpoint.Via
			report.Addresses = append(report.Addresses, found)
		}
		for _, endpoint := range a.Dropped {
			report.Addresses = append(report.Addresses, cluster.AddressReport{
				Address: r.targets.AddrPort(endpoint), State: cluster.StateDropped, Reason: cluster.CodeNotAllowed,
				Detail: "dropped: outside --allow-cidr", Via: endpoint.Via,
			})
		}
		reports[i] = report
	}
	return reports
}

func addressReport(words wording.Round, addr netip.AddrPort, j rule.Judgement) cluster.AddressReport {
	report := cluster.AddressReport{Address: addr, State: cmp.Or(j.State, cluster.StateUnchecked), Reason: j.Reason,
		Detail: words.Address(addr, j)}
	s := words.Seen[addr]
	if s != nil && (s.Readable() || !j.Outside()) {
		report.Seen = wording.Seen(s)
	}
	switch {
	case s != nil && s.Host != nil:
		report.Member = s.Host.Name
	case j.Member != nil:
		report.Member = j.Member.Name
	case j.State == cluster.StateSelf:
		report.Member = words.Self.NameIn(words.Pool)
	}
	return report
}
