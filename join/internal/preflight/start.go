package preflight

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

// start is all that was learnt of an agent that has yet to start, and of the pools that it will join.
type start struct {
	self        cluster.Member // each field is empty where it is not known
	nameIsHosts bool           // no file names the agent, and its command line was not seen
	own         cluster.Gossip // where the agent will listen
	localIPs    []netip.Addr
	keyDoubt    string       // why the looks may not have had the agent's keys
	raft        cluster.Raft // a server's latest Raft configuration
	// raftUnread and snapshotUnread say why those could not be read.
	raftUnread, snapshotUnread string

	routes     []route // but for the agent's own address
	unresolved []targets.Problem
	pools      observe.Pools
	ownPort    cluster.Look // made only where a pool has the agent's name and node ID alive

	running *cluster.Self // the agent that this start replaces, if that still runs

	allowMerge bool
	starting   bool // the caller starts the agent next
}

// route is an address through which the agent may enter a pool.
type route struct {
	addr   netip.AddrPort
	source source
	name   string // of the member that the snapshot has there
}

// source says who dials a route.
type source int

// The sources. Consul itself dials all but the first.
const (
	offered   source = iota // the caller, or Consul once it is given the address
	retryJoin               // or a target that stands for it
	written                 // in a file of an earlier preflight
	inSnapshot
)

func (r route) isDialledByConsul() bool { return r.source != offered }

func (r route) isTarget() bool { return r.source != inSnapshot }

// isStillIn reports whether a pool runs the snapshot's member at its address.
func (r route) isStillIn(p *observe.Pool) bool {
	m := p.Named(r.name)
	return r.source == inSnapshot && m != nil && m.Alive() && m.Addr == r.addr
}

// verdict is a result, with the addresses that the agent may be given.
type verdict struct {
	checks.Result
	addresses, rpcAddresses []netip.AddrPort
	// forget names the members that must be out of the snapshot before the start.
	forget        []string
	dials, vetted int
	// doubtful are the pools of which it can't be told whether the agent may enter them.
	doubtful []*observe.Pool
	// mayPass is set for a refusal beside a server without a leader. One that was
	// removed while it was down looks like another cluster until it has rejoined.
	mayPass bool
}

// judge says whether the agent's own joins would do harm.
func (s *start) judge() (v verdict) {
	routes, foreign := s.splitOffForeign()
	entry := s.checkClusters(routes)
	v.Add(s.checkTargets(), s.checkIdentity(s.poolsOf(routes)), s.checkSnapshot(foreign), entry.Result)
	v.mayPass = entry.Broken() && entry.mayPass
	for _, r := range foreign {
		if s.starting {
			v.forget = append(v.forget, r.name)
		}
	}
	vetted := cluster.Where(s.routes, func(r route) bool {
		p := s.poolOf(r)
		return p != nil && !slices.Contains(entry.doubtful, p) || s.obstacle(r.addr) != nil
	})
	v.dials, v.vetted, v.doubtful = len(addrsOf(s.routes)), len(addrsOf(vetted)), entry.doubtful
	for _, host := range s.fitToJoin(entry.admitted) {
		v.addresses, v.rpcAddresses = append(v.addresses, host.Addr), append(v.rpcAddresses, cluster.RPCAddr(&host))
	}
	return v
}

// fitToJoin gives the members at the targets that lead to admitted pools. A dead address holds up Consul's joins,
// and nobody knows who will answer there, so those that were not read count only while none leads to a server.
func (s *start) fitToJoin(admitted []*observe.Pool) (hosts []cluster.Member) {
	given := cluster.Where(s.routes, func(r route) bool { return r.source == offered || r.source == retryJoin })
	leadsToServer := slices.ContainsFunc(s.poolsOf(given), func(p *observe.Pool) bool {
		return len(cluster.AliveServers(p.Members)) > 0
	})
	for _, addr := range addrsOf(given) {
		p := s.pools.At(addr)
		if p == nil {
			p = s.poolListing(addr)
		}
		if slices.Contains(admitted, p) || p == nil && !leadsToServer && s.isWorthRetrying(addr) {
			hosts = append(hosts, append(s.aliveAt(addr), cluster.Member{Addr: addr})[0])
		}
	}
	return hosts
}

// isWorthRetrying reports whether Consul may be given an address whose pool was not read.
func (s *start) isWorthRetrying(addr netip.AddrPort) bool {
	if s.hasLog() && s.pools.Looks[addr].Outcome != cluster.LookUnreached {
		return false
	}
	obstacle := s.obstacle(addr)
	return obstacle == nil || obstacle.Reason == report.CodeWrongGossipKey // the servers may be about to get the key
}

func (s *start) name() string { return cmp.Or(s.self.Name, "the agent") }

func (s *start) hasLog() bool { return len(s.raft.PeerIDs) > 0 }

func addrsOf(routes []route) (addrs []netip.AddrPort) {
	for _, r := range routes {
		addrs = append(addrs, r.addr)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs)
}

// poolOf gives the pool that a route leads to, or nil. Its address needs no look of its own once a pool lists it.
func (s *start) poolOf(r route) *observe.Pool {
	if _, looked := s.pools.Looks[r.addr]; looked {
		return s.pools.At(r.addr)
	}
	if r.isTarget() {
		return s.poolListing(r.addr)
	}
	if i := slices.IndexFunc(s.pools.List, r.isStillIn); i >= 0 {
		return s.pools.List[i]
	}
	return nil
}

// sawAsMuchAs keeps a refusal from being lifted only because the other cluster is out of sight for a moment.
func (s *start) sawAsMuchAs(earlier *start) bool {
	isOutOfSight := func(r route) bool { return earlier.poolOf(r) != nil && s.poolOf(r) == nil }
	return len(s.unresolved) <= len(earlier.unresolved) && !slices.ContainsFunc(s.routes, isOutOfSight)
}

// poolListing gives a pool that has an alive member at an address which was not looked at, or nil.
func (s *start) poolListing(addr netip.AddrPort) *observe.Pool {
	if _, looked := s.pools.Looks[addr]; looked {
		return nil
	}
	for _, p := range s.pools.List {
		if m := p.MemberAt(addr); m != nil && m.Alive() {
			return p
		}
	}
	return nil
}

func (s *start) poolsOf(routes []route) (pools []*observe.Pool) {
	for _, r := range routes {
		if p := s.poolOf(r); p != nil && !slices.Contains(pools, p) {
			pools = append(pools, p)
		}
	}
	return pools
}

// aliveAt gives the members that the list at an address has alive at that very address.
func (s *start) aliveAt(addr netip.AddrPort) []cluster.Member {
	isThere := func(m *cluster.Member) bool { return m.Alive() && m.Addr == addr }
	return cluster.MembersWhere(s.pools.Looks[addr].Members, isThere)
}

// obstacle says why Consul's join at an address will fail for certain, or is to the wrong kind of pool.
func (s *start) obstacle(addr netip.AddrPort) *report.Error {
	f := s.pools.Looks[addr].Failure
	if f == nil || report.KindOf(f.Reason) != report.Refused || f.Reason == report.CodeUnconfirmed {
		return nil
	}
	if f.Reason == report.CodeWrongGossipKey && s.keyDoubt != "" {
		return nil
	}
	return f
}

// spanDatacenters reports whether it can't be told which of the pools will let the agent in.
func spanDatacenters(pools []*observe.Pool) bool {
	return slices.ContainsFunc(pools, func(p *observe.Pool) bool { return p.Datacenters() != pools[0].Datacenters() })
}

const noDatacenter = "the targets are in several datacenters, and the agent's own is not known"

// allowed lowers a merge to a warning where merges are allowed.
func (s *start) allowed(f report.Finding) report.Finding {
	if s.allowMerge {
		f.Severity = report.SeverityWarning
	}
	return f
}
