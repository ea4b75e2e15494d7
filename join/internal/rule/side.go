package rule

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 1: what this side is.

// HasLeader reports whether the status API named a leader.
func (f *Facts) HasLeader() bool { return f.Raft.Leader.IsValid() }

// StatusFailed reports whether the status API was late or broken. A client's
// word that it knows no server is an answer.
func (f *Facts) StatusFailed() bool {
	return f.RaftErr != nil && !errors.Is(f.RaftErr, cluster.ErrNoServers)
}

// established reports whether the agent belongs to a cluster that has state
// to lose: one with a leader, or in an election, or short of its quorum.
func (f *Facts) established() bool {
	switch {
	case f.HasLeader():
		return true
	case len(f.Raft.Peers) == 0:
		return false
	case f.Self.IsServer() && f.atRaftPeer(&f.Self.Member):
		// A sole peer is about to elect itself.
		if len(f.Raft.Peers) == 1 || f.Members.Others > 0 {
			return true
		}
	}
	return f.Members.Filtered || slices.ContainsFunc(f.Members.Servers, f.atRaftPeer)
}

// Unsure reports whether the side may be established without showing it yet.
func (f *Facts) Unsure() bool {
	switch {
	case f.Pool == cluster.WAN || f.HasLeader():
		return false
	case f.RaftErr != nil:
		// A server answers for itself, so its silence hides a Raft log of its own.
		return f.Self.IsServer() || len(f.Members.Servers) > 0 || f.Members.Filtered && f.StatusFailed()
	case !f.Self.IsServer() || len(f.Raft.Peers) > 0:
		return false
	}

	// A server without peers, whose pool may be about to make it one.
	servers := len(f.Members.Servers) + 1
	expects := func(m *cluster.Member) bool { return m.Expect > 0 && servers >= m.Expect }
	return expects(&f.Self.Member) || slices.ContainsFunc(f.Members.Servers, func(m *cluster.Member) bool {
		return expects(m) || m.Bootstrap || m.Expect == 0 && f.NewsSpreading
	})
}

func (f *Facts) atRaftPeer(server *cluster.Member) bool {
	return slices.ContainsFunc(f.Raft.Peers, func(peer netip.AddrPort) bool {
		return peer.Addr() == server.Addr.Addr() && (server.RPCPort == 0 || server.RPCPort == peer.Port())
	})
}

func (f *Facts) isRaftPeerIP(ip netip.Addr) bool {
	return slices.ContainsFunc(f.Raft.Peers, func(peer netip.AddrPort) bool { return peer.Addr() == ip })
}

// mayBeSolePeer reports whether an agent that does not say who it is could be
// the only server of its cluster.
func (f *Facts) mayBeSolePeer() bool {
	return len(f.Raft.Peers) == 1 && slices.Contains(f.LocalIPs, f.Raft.Peers[0].Addr())
}
