package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

const checkClusters = "clusters"

// reached is a cluster, and the ways that lead to it.
type reached struct {
	whole
	ways []Way
}

func (r reached) only(source Source) bool {
	return !slices.ContainsFunc(r.ways, func(w Way) bool { return w.Source != source })
}

// remembered names the members of the snapshot that are still in the cluster.
func (r reached) remembered() (names []string) {
	for _, way := range r.ways {
		if slices.ContainsFunc(r.whole, way.isStillIn) {
			names = append(names, way.Name)
		}
	}
	return names
}

// reach groups the ways by cluster, the one that the agent is most pointed at first.
func (s *Start) reach(ways []Way) (all []reached) {
	byPool := map[*Surveyed][]Way{}
	for _, way := range ways {
		byPool[s.poolOf(way)] = append(byPool[s.poolOf(way)], way)
	}
	clusters := judge.Clusters(s.poolsOf(ways))
	judge.Choose(clusters, func(p *Surveyed) (votes int) {
		for _, way := range byPool[p] {
			if votes++; way.Source != InSnapshot {
				votes += len(ways)
			}
		}
		// It is already in one of the clusters that it is pointed at.
		if votes > len(ways) && slices.ContainsFunc(byPool[p], func(w Way) bool { return w.isStillIn(p) }) {
			votes *= len(ways)
		}
		return votes
	})
	for _, c := range clusters {
		r := reached{whole: whole(c)}
		for _, p := range c {
			r.ways = append(r.ways, byPool[p]...)
		}
		all = append(all, r)
	}
	return all
}

// clusters finds whether the agent would bring two Raft logs together. It gives the
// pools that the agent may be sent to, and those of which that can't be told.
func (s *Start) clusters(ways []Way) (r Result, chosen, doubtful []*Surveyed) {
	switch pools := s.poolsOf(ways); {
	case len(pools) == 0:
		return skipped(checkClusters, "no pool could be read"), nil, nil
	case inDoubt(pools):
		return skipped(checkClusters, noDatacenter), pools, pools
	}
	all := s.reach(ways)
	findings := s.secondFounding(all)
	for i, c := range all {
		f, found := s.beside(all[0], c, i == 0)
		mayEnter := i == 0 || !all[0].judged().MayHoldLog()
		if s.hasLog() {
			mayEnter = c.judged().CompareView(s.ownView()) == judge.Same
		}
		if mayEnter && !found || s.AllowMerge {
			chosen = append(chosen, c.whole...)
		}
		if f.Code == report.CodeUnconfirmed {
			doubtful = append(doubtful, c.whole...)
		}
		if found {
			findings = append(findings, s.allowed(f))
		}
		// One more member does no harm to a pool that is fused already, and it may be needed there.
		if rafts := judge.Rafts(c.whole[0].View()); len(rafts) > 1 {
			fused := c.whole[0].splitBrain(rafts)
			fused.Severity = report.SeverityWarning
			findings, doubtful = append(findings, fused), append(doubtful, c.whole[0])
		} else if judge.Disagrees(c.whole[0].View()) {
			doubtful = append(doubtful, c.whole[0])
		}
	}
	switch {
	case len(findings) > 0:
		return failed(checkClusters, findings...), chosen, doubtful
	case s.LogUnread != "":
		const unknown = "it is not known whether this server has the log of another cluster: %s"
		return skipped(checkClusters, unknown, s.LogUnread), chosen, s.poolsOf(ways)
	case !all[0].judged().MayHoldLog():
		return passed(checkClusters, "the targets lead to no cluster yet"), chosen, nil
	}
	return passed(checkClusters, "the targets lead to one cluster: %s", all[0].united().serverNames()), chosen, doubtful
}

// beside judges a cluster against the agent's log if it has one, and otherwise against the first cluster.
func (s *Start) beside(first, c reached, isFirst bool) (f report.Finding, found bool) {
	var kinship judge.Kinship
	side := s.name() + " has a Raft log"
	switch {
	case s.hasLog():
		kinship = c.judged().CompareView(s.ownView())
	case isFirst:
		return s.asOrphan(c)
	default:
		kinship = c.judged().Compare(first.judged())
		side = fmt.Sprintf("%s will join %s", s.name(), first.united().serverNames())
	}
	subject, servers := listed(addrsOf(c.ways), netip.AddrPort.String), c.united().serverNames()
	// Orphans count where the agent would take them to a log, since their own servers may return.
	mayBringLog := func(p *Surveyed) bool {
		log := judge.LogOf(p.View())
		return !log.NothingToLose() ||
			log == judge.LogGone && len(c.remembered()) == 0 && (s.hasLog() || first.judged().MayHoldLog())
	}
	switch {
	case kinship == judge.Same, !slices.ContainsFunc(c.whole, mayBringLog):
		return f, false
	case kinship == judge.CantTell:
		return newFinding(report.CodeUnconfirmed, subject,
			fmt.Sprintf("%s, and it can't be told whether the pool at %s, with %s, is the same cluster", side, subject, servers),
			"nothing, if the servers are coming back from an outage; else correct the targets"), true
	case len(c.remembered()) > 0 && (s.hasLog() || c.only(InSnapshot)):
		return s.rememberedElsewhere(c, side), true
	case s.hasLog():
		f = newError(report.CodeWouldMerge, subject,
			fmt.Sprintf("%s, and %s leads to servers that are not in it: %s", side, subject, servers),
			"correct the targets, and keep this server's data: to move it to that cluster, give it a new data directory")
	default:
		f = several(first.whole[0].Datacenters(), []whole{first.whole, c.whole}, kinship)
	}
	// Consul dials none of them, and the agent has a cluster of its own to return to.
	hasOtherWays := len(s.from(Offered, RetryJoin, Written)) > len(c.ways)
	if s.Starting && c.only(Offered) && hasOtherWays && (s.hasLog() || len(first.remembered()) > 0) {
		f.Severity = report.SeverityWarning
	}
	return f, true
}

// secondFounding finds that Consul's own joins would found a second cluster.
func (s *Start) secondFounding(all []reached) []report.Finding {
	var fresh reached
	for _, c := range all {
		if !c.judged().MayHoldLog() && !c.only(Offered) {
			fresh.whole, fresh.ways = append(fresh.whole, c.whole...), append(fresh.ways, c.ways...)
		}
	}
	if s.hasLog() || s.LogUnread != "" || !all[0].judged().MayHoldLog() || !judge.WouldFound(s.Self, fresh.whole) {
		return nil
	}
	if s.Self.Bootstrap {
		return []report.Finding{s.allowed(newError(report.CodeWouldMerge, s.name(),
			fmt.Sprintf("%s would elect itself, and found a second cluster beside %s", s.name(), all[0].united().serverNames()),
			"take bootstrap, or bootstrap_expect = 1, out of its configuration"))}
	}
	subject := listed(addrsOf(fresh.ways), netip.AddrPort.String)
	return []report.Finding{s.allowed(newError(report.CodeWouldMerge, subject,
		fmt.Sprintf("%s would complete the new servers at %s, and found a second cluster beside %s",
			s.name(), subject, all[0].united().serverNames()),
		"have those servers join the cluster first, with consul-join ensure, or take them out of retry_join"))}
}

// rememberedElsewhere is for members that will dial the agent, so that editing its snapshot is not enough.
func (s *Start) rememberedElsewhere(c reached, side string) report.Finding {
	names := listed(c.remembered(), func(name string) string { return name })
	return newError(report.CodeWouldMerge, names,
		fmt.Sprintf("%s, but its snapshot has %s, in another cluster, which remembers it and would merge the two", side,
			names),
		fmt.Sprintf("if the agent is to stay out of that cluster, run consul force-leave %s there, and then delete "+
			"serf/local.snapshot from its data directory; if it belongs there, correct the targets", s.Self.Name))
}

// asOrphan holds the targets of an agent without a log to the join rule. Its start is not stopped for that.
func (s *Start) asOrphan(c reached) (f report.Finding, found bool) {
	permits := func(p *Surveyed) bool {
		entry, _ := judge.Admit(&s.Self, s.ownView(), p.View(), s.Follow)
		return entry.Permits()
	}
	if len(c.remembered()) > 0 || slices.ContainsFunc(c.whole, permits) {
		return f, false
	}
	subject := listed(addrsOf(c.ways), netip.AddrPort.String)
	return newFinding(report.CodeUnconfirmed, subject,
		fmt.Sprintf("%s has been in a cluster, and %s may be another: it has clients, and the snapshot has none of them",
			s.name(), subject), wording.FollowHint), true
}
