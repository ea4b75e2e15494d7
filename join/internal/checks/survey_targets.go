package checks

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

// checkTargets reports those that led to no pool. broken has the clusters whose own
// findings say what became of their servers.
func (s *survey) checkTargets(broken []*Cluster) Result {
	problems, read := slices.Clone(s.unresolved), 0
	for _, addr := range s.addrs {
		add := func(reason report.Code, detail string) { problems = append(problems, problemAt(addr, reason, detail)) }
		switch look, looked := s.pools.Looks[addr]; {
		case !looked:
			add(report.CodeNoAnswer, "time ran out")
		case look.Outcome == cluster.LookRead:
			read++
		case look.Outcome == cluster.LookKeyless:
			add(report.CodeUnconfirmed, "gossip is encrypted, and no key was found")
		case look.Outcome == cluster.LookOtherKey && len(s.prober.Keys) == 0:
			add(report.CodeWrongGossipKey, "gossip is encrypted there, and no key was given that can be used")
		case look.Outcome == cluster.LookOtherKey:
			add(report.CodeWrongGossipKey, "it has another gossip key than the one given, or none")
		case !s.accountedFor(addr, broken):
			add(look.Failure.Reason, look.Failure.Message)
		}
	}

	var findings []report.Finding
	for _, summary := range ByReason(problems) {
		alike := cluster.Where(problems, func(p targets.Problem) bool { return p.Reason == summary.Reason })
		findings = append(findings, s.unread(summary, alike))
	}
	if len(findings) > 0 {
		return Failed(checkTargets, findings...)
	}
	return Passed(checkTargets, "read the member list at "+
		"%d of %s", read, cluster.Count(len(s.addrs), "address", "addresses"))
}

// accountedFor reports whether another finding speaks of the server at a dead address.
func (s *survey) accountedFor(addr netip.AddrPort, broken []*Cluster) bool {
	listsItAlive := func(p *observe.Pool) bool {
		return slices.ContainsFunc(p.Answers, func(a cluster.ServerAnswer) bool { return a.Server.Addr == addr })
	}
	hasItAsPeer := func(c *Cluster) bool {
		return slices.ContainsFunc(c.raftViews(), func(v judge.RaftView) bool {
			return slices.ContainsFunc(v.Peers, func(peer netip.AddrPort) bool { return peer.Addr() == addr.Addr() })
		})
	}
	isUnreached := s.pools.Looks[addr].Outcome == cluster.LookUnreached
	return slices.ContainsFunc(s.pools.List, listsItAlive) || isUnreached && slices.ContainsFunc(broken, hasItAsPeer)
}

func (s *survey) unread(summary targets.Problem, group []targets.Problem) report.Finding {
	const giveKey = "run as a user who can read an agent's gossip key, or pass the key with the GossipKeyFile option"
	subject, reason := summary.Subject, summary.Reason
	message := fmt.Sprintf("no member list could be read at %s: %s", subject, summary.Detail)
	f := NewError(reason, subject, message, summary.Hint)
	if slices.ContainsFunc(group, func(p targets.Problem) bool { return p.Detail != summary.Detail }) {
		f.Message = "no member list could be read at " +
			Listed(group, func(p targets.Problem) string { return fmt.Sprintf("%s (%s)", p.Subject, p.Detail) })
	}
	switch {
	case report.KindOf(reason) == report.NotJoined:
		f.Fix = "check that Consul runs there and that its gossip port is open to this host. If no agent " +
			"should be there, correct the targets"
	case reason == report.CodeWrongGossipKey && len(s.prober.Keys) == 0:
		f.Fix = giveKey
	case reason == report.CodeWrongGossipKey:
		f.Fix = "pass the key that consul keyring -list shows on a member, with the GossipKeyFile option; if " +
			"only some targets refuse it, they have missed a key rotation, or belong to another cluster"
	case reason == report.CodeUnconfirmed && s.pools.Looks[s.addrs[0]].Outcome == cluster.LookKeyless:
		f.Fix = giveKey
	case reason == report.CodeUnconfirmed:
		f.Fix = "check that it is a Consul agent's gossip port, and that the agent is not paused or overloaded"
	}
	// A dead target beside live ones is no fault of the cluster.
	if len(s.pools.List) > 0 && (reason == report.CodeUnconfirmed || slices.Contains(silences, reason)) {
		f.Severity = report.SeverityWarning
	}
	return f
}
