package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	checkClusters = "clusters"
	askedPerSide  = 3
)

// startSide is a pool that has servers and has had a leader, with the looks that led to it.
type startSide struct {
	looks   []cluster.Look
	servers []cluster.Member // alive
	ids     []string         // of its servers in any state
	peers   []netip.AddrPort // that its servers named
	asked   bool
}

func (s *Start) otherServers(look cluster.Look) []cluster.Member {
	return slices.DeleteFunc((&Pool{Members: look.Members}).servers(), func(m cluster.Member) bool { return s.hasID(&m) })
}

// sides groups the pools. A server or a Raft peer in common makes two of them
// one: after a power cut, each server of a cluster can be alone in its pool.
func (s *Start) sides(pools []cluster.Look) (sides []startSide, rest []cluster.Look) {
	for _, look := range pools {
		side := startSide{looks: []cluster.Look{look}, servers: s.otherServers(look)}
		if len(side.servers) == 0 || look.EventClock <= 1 {
			rest = append(rest, look)
			continue
		}
		for _, server := range (&Pool{Members: look.Members}).where((*cluster.Member).IsServer) {
			side.ids = append(side.ids, server.ID)
		}
		for _, answer := range s.Answers {
			if answer.Outcome == cluster.RPCAnswered && slices.Contains(side.ids, answer.Server.ID) {
				side.asked, side.peers = true, append(side.peers, answer.Raft.Peers...)
			}
		}
		sides = slices.DeleteFunc(sides, func(other startSide) bool {
			same := overlap(side.ids, other.ids) || overlap(side.peers, other.peers) || s.isOwn(side) && s.isOwn(other)
			if same {
				side.absorb(other)
			}
			return same
		})
		sides = append(sides, side)
	}
	return sides, rest
}

func (side *startSide) absorb(other startSide) {
	side.looks, side.ids, side.peers = append(other.looks, side.looks...), append(other.ids, side.ids...), append(other.peers, side.peers...)
	if side.asked = side.asked || other.asked; len(other.servers) >= len(side.servers) {
		side.servers = other.servers
	}
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// isOwn reports whether the agent's Raft log names a server of that side, or the side lists the agent as one.
func (s *Start) isOwn(side startSide) bool { return s.hasLog() && overlap(side.ids, s.Log.IDs) }

// holdsLog goes by the servers' word. Without it, a side must have every server
// that it expects, or it may be a part of another.
func (side *startSide) holdsLog() bool {
	if side.asked {
		return len(side.peers) > 0
	}
	return slices.ContainsFunc(side.servers, func(m cluster.Member) bool { return m.Bootstrap || m.Expect > 0 && len(side.servers) >= m.Expect })
}

// ServerIDs are the node IDs to search the agent's Raft log for, its own among them.
func (s *Start) ServerIDs() []string {
	ids := []string{s.ID}
	sides, _ := s.sides(s.sortLooks().pools)
	for _, side := range sides {
		ids = append(ids, side.ids...)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// ServersToAsk are those whose own view of Raft could decide something. Log must be known.
func (s *Start) ServersToAsk() (servers []cluster.Member) {
	sides, _ := s.sides(s.sortLooks().pools)
	if len(sides) == 1 && (!s.hasLog() || s.isOwn(sides[0])) {
		return nil
	}
	for _, side := range sides {
		servers = append(servers, side.servers[:min(len(side.servers), askedPerSide)]...)
	}
	return servers
}

// clusters finds whether the agent would bring two Raft logs together, and picks the pools that it may be given.
func (s *Start) clusters(pools []cluster.Look) (r Result, chosen []cluster.Look) {
	switch {
	case len(pools) == 0:
		return skipped(checkClusters, "no pool could be read"), nil
	case inDoubt(pools):
		return skipped(checkClusters, noDatacenter), pools
	}
	sides, chosen := s.sides(pools)
	sides = slices.DeleteFunc(sides, func(side startSide) bool {
		empty := side.asked && len(side.peers) == 0 // new servers, whose clock an old client has raised
		if empty {
			chosen = append(chosen, side.looks...)
		}
		return empty
	})
	if len(sides) == 0 {
		return passed(checkClusters, "the targets lead to no cluster yet"), chosen
	}

	findings := s.meetings(sides)
	best := slices.MaxFunc(sides, func(a, b startSide) int { return len(a.servers) - len(b.servers) })
	if i := slices.IndexFunc(sides, s.isOwn); i >= 0 {
		best = sides[i]
	}
	if chosen = append(chosen, best.looks...); s.AllowMerge {
		chosen = pools
	}
	switch {
	case len(findings) > 0:
		return failed(checkClusters, findings...), chosen
	case s.Log.Unread != "":
		return skipped(checkClusters, "the targets lead to one cluster, but it is not known whether this server has the log of another: %s", s.Log.Unread), chosen
	}
	return passed(checkClusters, "the targets lead to one cluster: %s", listed(best.servers, nameOf)), chosen
}

// meetings are errors where two logs were seen, and warnings where they are only suspected.
func (s *Start) meetings(sides []startSide) (findings []cluster.Finding) {
	var all, certain []cluster.Look
	for _, side := range sides {
		if all = append(all, side.looks[0]); side.holdsLog() {
			certain = append(certain, side.looks[0])
		}
		if s.hasLog() && !s.isOwn(side) {
			findings = append(findings, s.merge(side))
		}
	}
	if len(findings) == 0 {
		if findings = Clusters(certain); len(findings) == 0 {
			for _, f := range Clusters(all) {
				findings = append(findings, newWarning(f.Code, f.Subject, f.Message+"; or they are parts of one, which their servers could not be asked",
					"nothing, if the servers are coming back from an outage; else correct the targets"))
			}
		}
	}
	for i := range findings {
		if s.AllowMerge {
			findings[i].Severity = cluster.SeverityWarning
		}
	}
	return findings
}

func (s *Start) merge(side startSide) cluster.Finding {
	subject := listed(side.looks, func(l cluster.Look) string { return l.Addr.String() })
	f := newError(cluster.Code(cluster.ReasonWouldMerge), subject,
		fmt.Sprintf("%s has a Raft log, and %s leads to servers that are not in it: %s", s.name(), subject, listed(side.servers, nameOf)),
		"correct the targets; or, if this server is to join that cluster and its own data may be lost, empty its data directory")
	if !side.holdsLog() {
		f.Severity, f.Message = cluster.SeverityWarning, f.Message+"; they could not be asked whether they have a log of their own"
	}
	return f
}
