package preflight

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

const snapshotCheck = "snapshot"

// splitOffForeign sets apart the snapshot's members whose addresses now lead to another cluster.
func (s *start) splitOffForeign() (routes, foreign []route) {
	isInDoubt := map[*observe.Pool]bool{}
	for _, p := range s.pools.List {
		isInDoubt[p] = s.starting && s.hasLog() && s.hasOnlySilentStrangers(p)
	}
	isSuspect := map[netip.AddrPort]bool{} // it has another name now, or its member may have gone over to strangers
	for _, r := range s.routes {
		if p := s.poolOf(r); r.source == inSnapshot && p != nil && (!r.isStillIn(p) || isInDoubt[p]) {
			isSuspect[r.addr] = true
		}
	}
	expected := s.poolsOf(cluster.Where(s.routes, func(r route) bool { return r.isTarget() || !isSuspect[r.addr] }))
	isForeign := map[*observe.Pool]bool{}
	for _, p := range s.pools.List {
		isForeign[p] = len(isSuspect) > 0 && s.isForeign(p, expected)
	}
	for _, r := range s.routes {
		if r.source == inSnapshot && isSuspect[r.addr] && isForeign[s.poolOf(r)] {
			foreign = append(foreign, r)
		} else {
			routes = append(routes, r)
		}
	}
	return routes, foreign
}

// hasOnlySilentStrangers reports whether a pool's servers are not this server's peers, and don't say whose they are.
func (s *start) hasOnlySilentStrangers(p *observe.Pool) bool {
	view := s.viewOf(p)
	return s.admitServer(view) == judge.TheirLogUnknown && judge.LogOf(view) == judge.LogUnknown
}

// admitServer asks the judge about a pool, for a server that has only its Raft log to go by.
func (s *start) admitServer(pool cluster.View) judge.Admission {
	admission, _ := judge.Admit(&s.self, cluster.ViewOfFiles(s.self, s.raft), pool, policy.FollowAny)
	return admission
}

// isForeign judges a pool that has taken over an address of the snapshot. expected are the pools that the
// agent would enter anyway. Forgetting a member that is not there costs nothing, so where preflight may
// do that, it takes less evidence than refusing a start.
func (s *start) isForeign(p *observe.Pool, expected []*observe.Pool) bool {
	view := s.viewOf(p)
	if s.hasLog() {
		admission := s.admitServer(view)
		return admission == judge.AnotherCluster || s.starting && admission != judge.OwnCluster
	}
	isSame := func(other *observe.Pool) bool {
		return other == p || judge.Compare(s.viewOf(other), view) == judge.Same
	}
	runsAFormerMember := slices.ContainsFunc(s.routes, func(r route) bool {
		m := p.Named(r.name)
		return r.source == inSnapshot && m != nil && m.Alive()
	})
	switch {
	case slices.ContainsFunc(expected, isSame):
		return false
	case runsAFormerMember:
		// Its members may have swapped addresses. But two clusters often have the same names, so the targets come first.
		return s.starting && slices.ContainsFunc(s.routes, route.isTarget)
	}
	return s.starting || oneCluster{{view: view}}.MayHoldLog()
}

func (s *start) checkSnapshot(foreign []route) checks.Result {
	var findings []report.Finding
	for _, r := range foreign {
		findings = append(findings, s.foreignAddress(r))
	}
	members := cluster.Where(s.routes, func(r route) bool { return r.source == inSnapshot })
	findings = append(findings, s.unreadMembers(members)...)
	answering := len(cluster.Where(members, func(r route) bool { return s.poolOf(r) != nil }))
	switch {
	case len(findings) > 0:
		return checks.Failed(snapshotCheck, findings...)
	case s.snapshotUnread != "":
		return checks.Skipped(snapshotCheck, "the members that the agent will rejoin are not known: %s", s.snapshotUnread)
	case len(members) == 0:
		return checks.Result{}
	case answering == 0:
		return checks.Skipped(snapshotCheck, "no member list could be read from the Serf snapshot's %s",
			cluster.Count(len(members), "member", "members"))
	}
	return checks.Passed(snapshotCheck, "%d of the %d members in the Serf snapshot could be checked",
		answering, len(members))
}

// unreadMembers warns of the addresses that were still being waited for when the time was up.
// Those that are targets too have their warning already.
func (s *start) unreadMembers(members []route) []report.Finding {
	targets := addrsOf(cluster.Where(s.routes, route.isTarget))
	unread := cluster.Where(members, func(r route) bool {
		look, looked := s.pools.Looks[r.addr]
		return (!looked || look.Outcome == cluster.LookStalled) && !s.isListed(r) && !slices.Contains(targets, r.addr)
	})
	if len(unread) == 0 {
		return nil
	}
	listed := checks.Listed(unread, func(r route) string { return fmt.Sprintf("%s (%s)", r.name, r.addr) })
	return []report.Finding{checks.NewWarning(report.CodeUnconfirmed, listed,
		fmt.Sprintf("%s could not be checked: it sent no member list in time. It is in the Serf snapshot, "+
			"so Consul will still try to join it", listed),
		"check that what runs there belongs to this agent's cluster, and why it does not answer")}
}

func (s *start) foreignAddress(r route) report.Finding {
	message := fmt.Sprintf("%s's Serf snapshot has the member %s at %s, but that address now belongs to a pool with %s",
		s.name(), r.name, r.addr, checks.ServerNames(s.poolOf(r).Members))
	if !s.starting {
		return s.allowed(checks.NewError(report.CodeWouldMerge, r.addr.String(),
			message+", and Consul would join it at its start",
			fmt.Sprintf("start the agent through consul-join (run, preflight -- PROGRAM, or the systemd drop-in), which "+
				"takes %s out of the snapshot; or delete its lines from serf/local.snapshot in the data directory", r.name)))
	}
	fix := "nothing needs doing: if that member still runs, it is found again through the other members or the targets"
	there := cluster.AliveServers(s.aliveAt(r.addr))
	if len(there) > 0 && slices.Contains(s.raft.Peers, cluster.RPCAddr(&there[0])) {
		fix = fmt.Sprintf("start %s soon, or block %s from here: until it is back, a leader sends its Raft log "+
			"to that address, which can depose the leader there", r.name, cluster.RPCAddr(&there[0]))
	}
	return checks.NewWarning(report.CodeWouldMerge, r.addr.String(),
		message+", so that member is taken out of the snapshot", fix)
}
