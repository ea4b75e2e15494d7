package round

import (
	"cmp"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

// words gives the round as the wording package takes it.
func (r *round) words(d rule.Decision) wording.Round {
	words := wording.Round{Facts: &r.facts, Decision: d, OutOfTime: r.pace.OutOfTime,
		OwnPort: cluster.OwnPort(&r.config.Profile, r.facts.Self, r.config.Pool)}
	if d.Verdict.Reason == report.CodeUnresolved {
		words.Unresolved = r.targets.Unresolved()
	}
	return words
}

// report tells how a round ended: with a verdict, or else with a failure.
func (r *round) report(d rule.Decision, failure *report.Error) report.Report {
	// A root cause stands alone: the targets would only list its symptoms.
	if failure != nil {
		result := failure.Report()
		result.Agent, result.Joins = r.agentReport(), r.attempts
		return result
	}
	words := r.words(d)
	result := r.report(d, words.Result())
	result.Joined, result.Confirmed = d.Verdict.Joined(), d.Listing.Membership == rule.Listed
	result.Warn(r.run.warnings...)
	result.Warn(words.Choice()...)
	result.Warn(r.targets.Warnings(result.Joined, r.pace.OutOfTime)...)
	result.Warn(words.Warnings()...)
	if r.keys.Problem != nil {
		result.Warn(r.keys.Problem.Message)
	}
	switch d.Verdict.Reason {
	case report.CodeAccessDenied, report.CodeAgentLeft, report.CodeWANUnavailable:
	default:
		result.Targets = r.targetReports(words)
	}
	return result
}

func (r *round) agentReport() *report.AgentReport {
	result := cluster.NewAgentReport(r.facts.Self, r.config.Pool, r.facts.Raft)
	if result != nil {
		result.GossipKey = r.keys.Source()
	}
	return result
}

func (r *round) targetReports(words wording.Round) []report.TargetReport {
	judged := make(map[netip.AddrPort]rule.Judgement, len(words.Judged))
	for i, j := range words.Judged {
		judged[words.Addresses[i].AddrPort] = j
	}

	reports := make([]report.TargetReport, len(r.targets.Answers))
	for i, a := range r.targets.Answers {
		result := report.TargetReport{
			Target:    a.Target.String(),
			CNAMEs:    append([]string{}, a.CNAMEs...),
			Error:     r.targets.Problem(a, r.pace.OutOfTime),
			Addresses: make([]report.AddressReport, 0, len(a.Endpoints)+len(a.Dropped)),
		}
		for _, endpoint := range a.Endpoints {
			addr := r.targets.AddrPort(endpoint)
			found := addressReport(words, addr, judged[addr])
			found.Via = endpoint.Via
			result.Addresses = append(result.Addresses, found)
		}
		for _, endpoint := range a.Dropped {
			result.Addresses = append(result.Addresses, report.AddressReport{
				Address: r.targets.AddrPort(endpoint), State: report.StateDropped, Reason: report.CodeNotAllowed,
				Detail: "dropped: outside the Allow option", Via: endpoint.Via,
			})
		}
		reports[i] = result
	}
	return reports
}

func addressReport(words wording.Round, addr netip.AddrPort, j rule.Judgement) report.AddressReport {
	result := report.AddressReport{Address: addr, State: cmp.Or(j.State, report.StateUnchecked), Reason: j.Reason,
		Detail: words.Address(addr, j)}
	s := words.Seen[addr]
	if s != nil && (s.Readable() || !j.Outside()) {
		result.Seen = wording.Seen(s)
	}
	switch {
	case s != nil && s.Host != nil:
		result.Member = s.Host.Name
	case j.Member != nil:
		result.Member = j.Member.Name
	case j.State == report.StateSelf:
		result.Member = words.Self.NameIn(words.Pool)
	}
	return result
}
