package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// targets reports those that led to no pool. broken has the pools whose own
// findings say what became of their servers.
func (s *Survey) targets(broken []*Surveyed) Result {
	problems, read := slices.Clone(s.Unresolved), 0
	for _, addr := range s.Targets {
		switch look, looked := s.Looks[addr]; {
		case !looked:
			problems = append(problems, Problem{addr.String(), report.CodeNoAnswer, "time ran out"})
		case look.Outcome == cluster.LookRead:
			read++
		case look.Outcome == cluster.LookKeyless:
			problems = append(problems, Problem{addr.String(), report.CodeUnconfirmed, "gossip is encrypted, and no key was found"})
		case look.Outcome == cluster.LookOtherKey && !s.HasKeys:
			problems = append(problems, Problem{addr.String(), report.CodeWrongGossipKey, "gossip is encrypted, and no key was given, or its file is blank or broken"})
		case look.Outcome == cluster.LookOtherKey:
			problems = append(problems, Problem{addr.String(), report.CodeWrongGossipKey, "it has another gossip key than the one given, or none"})
		case !s.accountedFor(addr, broken):
			problems = append(problems, Problem{addr.String(), look.Failure.Reason, look.Failure.Message})
		}
	}

	var findings []report.Finding
	for _, group := range byReason(problems) {
		findings = append(findings, s.unread(group))
	}
	if len(findings) > 0 {
		return failed(checkTargets, findings...)
	}
	return passed(checkTargets, "read the pool at %d of %s", read, cluster.Count(len(s.Targets), "address", "addresses"))
}

// accountedFor reports whether another finding speaks of the server at a dead address.
func (s *Survey) accountedFor(addr netip.AddrPort, broken []*Surveyed) bool {
	listedAlive := func(p *Surveyed) bool {
		return slices.ContainsFunc(p.Answers, func(a cluster.ServerAnswer) bool { return a.Server.Addr == addr })
	}
	isPeer := func(p *Surveyed) bool {
		return slices.ContainsFunc(p.views(), func(v view) bool {
			return slices.ContainsFunc(v.Peers, func(peer netip.AddrPort) bool { return peer.Addr() == addr.Addr() })
		})
	}
	return slices.ContainsFunc(s.Pools, listedAlive) || s.Looks[addr].Outcome == cluster.LookUnreached && slices.ContainsFunc(broken, isPeer)
}

func (s *Survey) unread(group []Problem) report.Finding {
	const giveKey = "run as a user who can read an agent's key, or pass the pool's key with --gossip-key-file"
	subject, reason := listed(group, subjectOf), group[0].Reason
	message := fmt.Sprintf("no pool could be read at %s: %s", subject, group[0].Detail)
	if slices.ContainsFunc(group, func(p Problem) bool { return p.Detail != group[0].Detail }) {
		message = "no pool could be read at " + listed(group, func(p Problem) string { return fmt.Sprintf("%s (%s)", p.Subject, p.Detail) })
	}
	f := newError(reason, subject, message, report.UsualHint(reason))
	switch {
	case report.KindOf(reason) == report.NotJoined:
		f.Fix = "check that Consul runs there and that its gossip port is open to this host, or take it out of the targets"
	case reason == report.CodeWrongGossipKey:
		f.Fix = giveKey + "; if only some targets refuse it, they have missed a key rotation, or are of another cluster"
	case reason == report.CodeUnconfirmed && s.Looks[s.Targets[0]].Outcome == cluster.LookKeyless:
		f.Fix = giveKey
	case reason == report.CodeUnconfirmed:
		f.Fix = "check that it is a Consul agent's gossip port, and that the agent is not paused or overloaded"
	}
	// A dead target beside live ones is no fault of the cluster.
	if len(s.Pools) > 0 && (reason == report.CodeUnconfirmed || slices.Contains(silences, reason)) {
		f.Severity = report.SeverityWarning
	}
	return f
}
