package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

const checkSnapshot = "snapshot"

// withoutReused sets apart the snapshot's members whose addresses are now a stranger's.
func (s *Start) withoutReused() (ways, reused []Way) {
	taken := map[netip.AddrPort]bool{} // by another name
	for _, way := range s.Ways {
		if p := s.poolOf(way); way.Source == InSnapshot && p != nil && !way.isStillIn(p) {
			taken[way.Addr] = true
		}
	}
	trusted := s.poolsOf(slices.DeleteFunc(slices.Clone(s.Ways), func(w Way) bool { return taken[w.Addr] }))
	for _, way := range s.from(InSnapshot) {
		if taken[way.Addr] && s.isStranger(way, trusted) {
			reused = append(reused, way)
		}
	}
	// What is only offered at such an address is not dialled, and must not keep the agent down.
	return slices.DeleteFunc(slices.Clone(s.Ways), func(way Way) bool {
		isReused := slices.ContainsFunc(reused, func(w Way) bool { return w.Addr == way.Addr })
		return isReused && (way.Source == InSnapshot || way.Source == Offered && s.Starting)
	}), reused
}

// isStranger judges the pool at an address where the snapshot has another name.
// Forgetting a member that is not there costs nothing, so it takes less evidence than refusing a start.
func (s *Start) isStranger(way Way, trusted []*Surveyed) bool {
	p, own := s.poolOf(way), s.ownView()
	kinship := judge.Cluster[*Surveyed](trusted).CompareView(p.View())
	if s.hasLog() {
		kinship = judge.Compare(own, p.View())
	} else if slices.Contains(trusted, p) {
		kinship = judge.Same
	}
	targets := s.from(Offered, RetryJoin, Written)
	pointedAt := slices.Contains(s.poolsOf(targets), p)
	switch {
	case kinship != judge.CantTell:
		return kinship >= judge.Another
	case s.hasLog() && len(p.servers()) > 0:
		return s.Starting
	case judge.Knows(&s.Self, own, p.View()):
		return s.Starting && len(targets) > 0 && !pointedAt // two clusters often have the same names
	}
	return s.Starting || !s.hasLog() && !pointedAt && whole{p}.judged().MayHoldLog()
}

func (s *Start) snapshot(reused []Way) Result {
	var findings []report.Finding
	for _, way := range reused {
		message := fmt.Sprintf("%s's snapshot has %s at %s, where a pool with %s answers now",
			s.name(), way.Name, way.Addr, s.poolOf(way).serverNames())
		f := newError(report.CodeWouldMerge, way.Addr.String(), message+", and Consul would join it at its start",
			fmt.Sprintf("start the agent through consul-join (run, preflight -- PROGRAM, or the systemd drop-in), which "+
				"takes %s out; or delete its lines from serf/local.snapshot in the data directory", way.Name))
		if s.Starting {
			f = newWarning(report.CodeWouldMerge, f.Subject, fmt.Sprintf("%s, so %s is taken out of the snapshot", message, way.Name),
				"nothing: if "+way.Name+" still runs, it is found again through the other members or the targets")
		}
		there := cluster.AliveServers(s.aliveAt(way.Addr))
		if s.Starting && len(there) > 0 && slices.Contains(s.Log.Peers, cluster.RPCAddr(&there[0])) {
			f.Fix = fmt.Sprintf("start %s soon, or block %s from here: until it is back, a leader sends its Raft log "+
				"to that address, which can depose the leader there", way.Name, cluster.RPCAddr(&there[0]))
		}
		findings = append(findings, s.allowed(f))
	}
	ways := s.from(InSnapshot)
	answering := len(slices.DeleteFunc(slices.Clone(ways), func(w Way) bool { return s.poolOf(w) == nil }))
	switch {
	case len(findings) > 0:
		return failed(checkSnapshot, findings...)
	case s.SnapshotUnread != "":
		return skipped(checkSnapshot, "the members that the agent will rejoin are not known: %s", s.SnapshotUnread)
	case len(ways) == 0:
		return Result{}
	case answering == 0:
		return skipped(checkSnapshot, "no pool could be read at its %s", cluster.Count(len(ways), "member", "members"))
	}
	return passed(checkSnapshot, "the pools that were read have %d of the %d in it", answering, len(ways))
}

// allowed lowers a merge to a warning under --allow-merge.
func (s *Start) allowed(f report.Finding) report.Finding {
	if s.AllowMerge {
		f.Severity = report.SeverityWarning
	}
	return f
}
