package diagnose

import (
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// targets reports the addresses that Consul would turn down, and those that could not be read.
func (s *Start) targets() Result {
	ways := s.from(Offered, RetryJoin, Written)
	var refused []Problem
	unread, read := slices.Clone(s.Unresolved), 0
	for _, addr := range addrsOf(ways) {
		switch look, looked := s.Looks[addr]; {
		case s.obstacle(addr) != nil:
			refused = append(refused, Problem{addr.String(), look.Failure.Reason, look.Failure.Message})
		case !looked:
			unread = append(unread, Problem{addr.String(), report.CodeUnconfirmed, "no member list in time"})
		case look.Outcome == cluster.LookRead:
			read++
		case look.Outcome == cluster.LookOtherKey:
			cause := "the key at hand does not fit, and " + s.KeyDoubt
			unread = append(unread, Problem{addr.String(), report.CodeUnconfirmed, cause})
		default:
			unread = append(unread, Problem{addr.String(), look.Failure.Reason, look.Failure.Message})
		}
	}

	// Consul turns down another key or datacenter by itself, so that is harm only
	// where it leaves the agent nowhere to go. A server's log is needed even then.
	stranded := len(s.poolsOf(s.Ways)) == 0 && len(refused) >= len(unread) && !s.hasLog() && s.LogUnread == ""
	var findings []report.Finding
	for _, group := range byReason(refused) {
		reason, subject := group[0].Reason, listed(group, subjectOf)
		f := refusal(reason, subject, fmt.Sprintf("%s can't join %s: %s", s.name(), subject, group[0].Detail))
		if reason != report.CodeWrongPool && (!stranded || reason == report.CodeNotGossipPort) {
			f.Severity = report.SeverityWarning
		}
		findings = append(findings, f)
	}
	findings = slices.Concat(findings, s.unnamedDatacenter(s.poolsOf(ways)), s.unvetted(unread))
	switch {
	case len(findings) > 0:
		return failed(checkTargets, findings...)
	case read == 0:
		return skipped(checkTargets, "no target and no retry_join names another agent")
	}
	return passed(checkTargets, "read the pool at %s", cluster.Count(read, "address", "addresses"))
}

func (s *Start) unnamedDatacenter(pools []*Surveyed) []report.Finding {
	i := slices.IndexFunc(pools, func(p *Surveyed) bool { return p.Datacenters() != DefaultDatacenter })
	if s.Self.Name == "" || s.Self.Datacenter != "" || i < 0 {
		return nil
	}
	return []report.Finding{newWarning(report.CodeWrongDatacenter, pools[i].Datacenters(),
		fmt.Sprintf("the targets are in %s, and %s will be in %s unless its command line says otherwise",
			pools[i].Datacenters(), s.name(), DefaultDatacenter),
		"set datacenter in the agent's files")}
}

func (s *Start) unvetted(problems []Problem) (findings []report.Finding) {
	for _, group := range byReason(problems) {
		reason, subject := group[0].Reason, listed(group, subjectOf)
		fix := "nothing, if it is only down for now; else correct the targets"
		if reason == report.CodeUnconfirmed && s.KeyDoubt != "" {
			fix = "run as a user that can read the agent's files and data directory, or pass --gossip-key-file"
		}
		message := fmt.Sprintf("%s could not be vetted: %s", subject, group[0].Detail)
		findings = append(findings, newWarning(reason, subject, message, fix))
	}
	return findings
}
