package join

import (
	"errors"
	"net/netip"
	"slices"
)

// view is the agent's own account of its side.
type view struct {
	self     *Self  // nil when the agent denied it
	denial   *Error // why self is nil
	raft     Raft   // zero on the WAN, where leader and peers play no part
	raftErr  error
	roster   *roster      // nil until the rule asks for it
	localIPs []netip.Addr // of this host's interfaces
}

func (v *view) hasLeader() bool { return v.raft.Leader.IsValid() }

// statusFailed reports whether the status API was late or broken. A client's
// word that it knows no server is an answer.
func (v *view) statusFailed() bool { return v.raftErr != nil && !errors.Is(v.raftErr, ErrNoServers) }

// established reports whether the agent belongs to a cluster that has state
// to lose: one with a leader, or in an election, or short of its quorum.
func (o *observation) established() bool {
	switch {
	case o.hasLeader():
		return true
	case len(o.raft.Peers) == 0:
		return false
	case o.self.isServer() && o.atRaftPeer(&o.self.Member):
		// A sole peer is about to elect itself.
		if len(o.raft.Peers) == 1 || o.roster.others > 0 {
			return true
		}
	}
	return o.roster.filtered || slices.ContainsFunc(o.roster.servers, o.atRaftPeer)
}

// unsure reports whether the side may be established without showing it yet.
func (o *observation) unsure() bool {
	switch {
	case o.Pool == WAN || o.hasLeader():
		return false
	case o.raftErr != nil:
		// A server answers for itself, so its silence hides a Raft log of its own.
		return o.self.isServer() || len(o.roster.servers) > 0 || o.roster.filtered && o.statusFailed()
	case !o.self.isServer() || len(o.raft.Peers) > 0:
		return false
	}

	// A server without peers, whose pool may be about to make it one.
	servers := len(o.roster.servers) + 1
	expects := func(m *Member) bool { return m.Expect > 0 && servers >= m.Expect }
	return expects(&o.self.Member) || slices.ContainsFunc(o.roster.servers, func(m *Member) bool {
		return expects(m) || m.Bootstrap || m.Expect == 0 && o.justJoined
	})
}

func (v *view) atRaftPeer(server *Member) bool {
	return slices.ContainsFunc(v.raft.Peers, func(peer netip.AddrPort) bool {
		return peer.Addr() == server.Addr.Addr() && (server.RPCPort == 0 || server.RPCPort == peer.Port())
	})
}

func (v *view) isRaftPeerIP(ip netip.Addr) bool {
	return slices.ContainsFunc(v.raft.Peers, func(peer netip.AddrPort) bool { return peer.Addr() == ip })
}

// mayBeSolePeer reports whether an agent that does not say who it is could be
// the only server of its cluster.
func (v *view) mayBeSolePeer() bool {
	return len(v.raft.Peers) == 1 && slices.Contains(v.localIPs, v.raft.Peers[0].Addr())
}

// isOurs reports whether the agent knows a server seen in another pool.
func (o *observation) isOurs(server *Member) bool {
	if o.roster.knowsAlive(server) || server.Name == o.self.Name && server.Addr == o.self.Addr {
		return true
	}
	return slices.ContainsFunc(o.roster.failedServers, func(m *Member) bool { return m.Name == server.Name && m.ID == server.ID })
}

// mostlyPeers reports whether most of a pool's servers are at the addresses of
// Raft peers. One is not enough: peers can list a dead server whose IP has since
// gone to a stranger, and an agent that has just started never knew the dead one.
func (o *observation) mostlyPeers(s *sight) bool {
	peers := 0
	for _, server := range s.servers {
		if o.atRaftPeer(server) && !o.roster.knowsAnotherAt(server) {
			peers++
		}
	}
	return 2*peers > len(s.servers)
}

// isForeign reports whether a pool has servers, and none of them is the agent's.
func (o *observation) isForeign(s *sight) bool {
	return len(s.servers) > 0 && !slices.ContainsFunc(s.servers, o.isOurs) && !o.mostlyPeers(s)
}

// maxFormerServers bounds the looks at failed servers, which pile up where
// servers are often replaced.
const maxFormerServers = 32

// formerServers gives the failed servers that joining a pool would leave
// behind. Should they return, the agent would bridge the two clusters.
func (o *observation) formerServers(s *sight) []*Member {
	if o.Pool == WAN || o.AllowMerge || !o.isForeign(s) {
		return nil
	}
	return o.roster.failedServers[:min(len(o.roster.failedServers), maxFormerServers)]
}

func (o *observation) unseenFormerServers(s *sight) []netip.AddrPort {
	var unseen []netip.AddrPort
	for _, server := range o.formerServers(s) {
		if o.sights[server.Addr] == nil {
			unseen = append(unseen, server.Addr)
		}
	}
	return unseen
}

// pausedServer finds a former server that may come back. A paused process
// still accepts connections, where a dead one's host refuses them. Silence
// proves nothing, and counts only against an address that was already listed
// beside the working cluster, and so can't be its replacement.
func (o *observation) pausedServer(a address, s *sight) *Member {
	for _, server := range o.formerServers(s) {
		there := o.sights[server.Addr]
		if there == nil {
			continue
		}
		back := there.host != nil && there.host.Name == server.Name && there.host.ID == server.ID
		silent := there.dialErr != nil && there.dialErr.Reason != ReasonConnectionRefused
		if there.stalled || back || silent && o.memory.bystanders[a.AddrPort] {
			return server
		}
	}
	return nil
}
