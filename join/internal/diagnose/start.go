package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// DefaultDatacenter is Consul's.
const DefaultDatacenter = "dc1"

// Start is all that was learnt of an agent that has yet to start, and of the pools that it will join.
type Start struct {
	Survey // of the ways

	Self        cluster.Member // each field is empty where it is not known
	NameIsHosts bool           // no file names the agent, and its command line was not seen
	KeyDoubt    string         // why the looks may not have had the agent's keys
	Past        map[string]bool
	Log         cluster.Raft // the peers in a server's Raft log
	// LogUnread and SnapshotUnread say why those could not be read.
	LogUnread, SnapshotUnread string

	Ways    []Way          // but for the agent's own address
	Visits  []cluster.Look // at [Start.RivalAddresses], but for the agent's own
	OwnPort cluster.Look   // made with the visits

	AllowMerge bool
	Follow     cluster.Follow
	Starting   bool // the caller starts the agent next
}

// Way is an address through which the agent may enter a pool.
type Way struct {
	Addr   netip.AddrPort
	Source Source
	Name   string // of the member that the snapshot has there
}

// Source says who dials a way.
type Source int

// The sources. Consul itself dials all but the first.
const (
	Offered   Source = iota // the caller, or Consul once it is given the address
	RetryJoin               // or a target that stands for it
	Written                 // in a file of an earlier preflight
	InSnapshot
)

// StartVerdict is a result, with the addresses that the agent may be given.
type StartVerdict struct {
	Result
	Addresses, RPCAddresses []netip.AddrPort
	// Forget names the members that must be out of the snapshot before the start.
	Forget        []string
	Dials, Vetted int
}

// Judge says whether the agent's own joins would do harm.
func (s *Start) Judge() (v StartVerdict) {
	ways, reused := s.withoutReused()
	clusters, chosen, doubtful := s.clusters(ways)
	v.Add(s.targets(), s.identity(s.poolsOf(ways)), s.snapshot(reused), clusters)
	for _, way := range reused {
		if s.Starting {
			v.Forget = append(v.Forget, way.Name)
		}
	}
	vetted := slices.DeleteFunc(slices.Clone(s.Ways), func(way Way) bool {
		p := s.poolOf(way)
		return p == nil && s.obstacle(way.Addr) == nil || slices.Contains(doubtful, p)
	})
	v.Dials, v.Vetted = len(addrsOf(s.Ways)), len(addrsOf(vetted))

	// A dead address holds up Consul's joins, and nobody knows who will answer there.
	given := s.from(Offered, RetryJoin)
	hasServers := slices.ContainsFunc(s.poolsOf(given), func(p *Surveyed) bool { return len(p.servers()) > 0 })
	for _, addr := range addrsOf(given) {
		p, answers := s.poolAt(addr), s.Looks[addr].Outcome != cluster.LookUnreached
		if slices.Contains(chosen, p) || p == nil && !hasServers && s.obstacle(addr) == nil && (!answers || !s.hasLog()) {
			host := cluster.Member{Addr: addr}
			if there := s.aliveAt(addr); len(there) > 0 {
				host = there[0]
			}
			v.Addresses, v.RPCAddresses = append(v.Addresses, addr), append(v.RPCAddresses, cluster.RPCAddr(&host))
		}
	}
	return v
}

func (s *Start) name() string { return cmp.Or(s.Self.Name, "the agent") }

func (s *Start) hasLog() bool { return len(s.Log.PeerIDs) > 0 }

// ownView is what the agent's files show.
func (s *Start) ownView() cluster.View {
	v := cluster.View{Members: []cluster.Member{s.Self}, EventClock: 1}
	v.Answers = []cluster.ServerAnswer{{Server: s.Self, Outcome: cluster.RPCAnswered, Raft: s.Log}}
	for name := range s.Past {
		v.Members = append(v.Members, cluster.Member{Name: name, Status: cluster.StatusFailed})
	}
	return v
}

func (s *Start) from(sources ...Source) []Way {
	return slices.DeleteFunc(slices.Clone(s.Ways), func(w Way) bool { return !slices.Contains(sources, w.Source) })
}

func addrsOf(ways []Way) (addrs []netip.AddrPort) {
	for _, way := range ways {
		addrs = append(addrs, way.Addr)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs)
}

// poolOf gives the pool that a way leads to. A member of the snapshot needs no look of its own once a pool lists it.
func (s *Start) poolOf(way Way) *Surveyed {
	if _, looked := s.Looks[way.Addr]; looked {
		return s.poolAt(way.Addr)
	}
	if i := slices.IndexFunc(s.Pools, way.isStillIn); i >= 0 {
		return s.Pools[i]
	}
	return nil
}

// Accounts reports whether a pool that was read lists the snapshot's member alive at its address.
func (s *Start) Accounts(way Way) bool { return slices.ContainsFunc(s.Pools, way.isStillIn) }

func (w Way) isStillIn(p *Surveyed) bool {
	m := p.named(w.Name)
	return w.Source == InSnapshot && m != nil && m.Alive() && m.Addr == w.Addr
}

func (s *Start) poolsOf(ways []Way) (pools []*Surveyed) {
	for _, way := range ways {
		if p := s.poolOf(way); p != nil && !slices.Contains(pools, p) {
			pools = append(pools, p)
		}
	}
	return pools
}

// aliveAt gives the members that the list at an address has alive at that very address.
func (s *Start) aliveAt(addr netip.AddrPort) []cluster.Member {
	return cluster.MembersWhere(s.Looks[addr].Members, func(m *cluster.Member) bool { return m.Alive() && m.Addr == addr })
}

// obstacle says why an address is for certain no way into the agent's cluster.
func (s *Start) obstacle(addr netip.AddrPort) *report.Error {
	f := s.Looks[addr].Failure
	if f == nil || report.KindOf(f.Reason) != report.Refused || f.Reason == report.CodeUnconfirmed ||
		f.Reason == report.CodeWrongGossipKey && s.KeyDoubt != "" {
		return nil
	}
	return f
}

// inDoubt reports whether it can't be told which of the pools will let the agent in.
func inDoubt(pools []*Surveyed) bool {
	return slices.ContainsFunc(pools, func(p *Surveyed) bool { return p.Datacenters() != pools[0].Datacenters() })
}

const noDatacenter = "the targets are in several datacenters, and the agent's own is not known"
