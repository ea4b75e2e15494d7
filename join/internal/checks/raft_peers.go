package checks

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
)

// raftViews puts the one with the most authority first.
func (c *Cluster) raftViews() []judge.RaftView {
	views := judge.RaftViews(c.Answers, c.Status)
	for i := range views {
		if c.hasSteppedDown(views[i].Leader) {
			views[i].Leader = netip.AddrPort{}
		}
	}
	slices.SortStableFunc(views, judge.ByAuthority)
	return views
}

// bestView is zero where no server has answered.
func (c *Cluster) bestView() judge.RaftView {
	if views := c.raftViews(); len(views) > 0 {
		return views[0]
	}
	return judge.RaftView{}
}

func (c *Cluster) leader() netip.AddrPort { return c.bestView().Leader }

// hasSteppedDown is for a leader that others still name, as a server without a vote does for good.
func (c *Cluster) hasSteppedDown(leader netip.AddrPort) bool {
	for _, a := range withOutcome(c.Answers, cluster.RPCAnswered) {
		if cluster.RPCAddr(&a.Server) == leader {
			return !judge.Leads(&a.Server, a.Raft)
		}
	}
	server := c.serverAt(leader)
	isGone := c.StatusFailure.Failed() && server != nil && !server.Alive()
	return isGone || c.StatusFailure.Cause == cluster.CallHadNoLeader
}

// peer is an entry of a Raft configuration, with the member that it stands for.
type peer struct {
	cluster.RaftPeer
	server *cluster.Member // nil where the pool has none
}

func (p peer) alive() bool { return p.server != nil && p.server.Alive() }

func isAmong(peers []peer, m cluster.Member) bool {
	return slices.ContainsFunc(peers, func(p peer) bool { return p.server != nil && p.server.Name == m.Name })
}

func (p peer) String() string {
	switch {
	case p.server != nil:
		return atRPCPort(*p.server)
	case p.ID != "":
		return fmt.Sprintf("%s (node ID %s)", p.Addr, p.ID)
	}
	return p.Addr.String()
}

func (p peer) atOldAddress() string { return fmt.Sprintf("%s at its old address %s", p, p.Addr) }

// peers matches as Raft does: by node ID where that is known, and else by address.
func (c *Cluster) peers(v judge.RaftView) []peer {
	peers := make([]peer, len(v.Peers))
	for i, addr := range v.Peers {
		peers[i] = c.peerAt(addr)
	}
	// A server at a new address is still a peer: one that leads, or that has this very log where IDs can't tell.
	for _, server := range c.servers() {
		unmatched := slices.IndexFunc(peers, func(peer peer) bool { return peer.server == nil })
		hasThisLog := len(c.Config) == 0 && slices.ContainsFunc(c.Answers, func(a cluster.ServerAnswer) bool {
			return a.Server.Name == server.Name && slices.Equal(a.Raft.Peers, v.Peers)
		})
		if unmatched >= 0 && !isAmong(peers, server) && (hasThisLog || judge.Leads(&server, v.Raft)) {
			peers[unmatched].server = &server
		}
	}
	return peers
}

func (c *Cluster) peerAt(addr netip.AddrPort) peer {
	server := c.serverAt(addr)
	at := slices.IndexFunc(c.Config, func(p cluster.RaftPeer) bool { return p.Addr == addr })
	if at < 0 {
		return peer{cluster.RaftPeer{Addr: addr, Voter: server == nil || !server.ReadReplica}, server}
	}
	configured := c.Config[at]
	if configured.ID != addr.String() { // as it is under Raft protocol 2
		server = cluster.FindServer(c.Members, func(m *cluster.Member) bool { return m.ID == configured.ID })
	}
	return peer{configured, server}
}

func (c *Cluster) voters(v judge.RaftView) (alive, missing []peer) {
	for _, peer := range c.peers(v) {
		switch {
		case !peer.Voter:
		case peer.alive() || c.Partial && peer.server == nil:
			alive = append(alive, peer)
		default:
			missing = append(missing, peer)
		}
	}
	return alive, missing
}

// Tolerance gives how many more voters the cluster can lose and still have a
// leader. It is not known without Raft's peers, or where ACLs hide one of them.
func (c *Cluster) Tolerance() (failures int, known bool) {
	best := c.bestView()
	if len(best.Peers) == 0 {
		return 0, false
	}
	if !best.Leader.IsValid() {
		return 0, true
	}
	alive, missing := c.voters(best)
	isHidden := func(voter peer) bool { return voter.server == nil }
	return judge.FailureTolerance(len(alive), len(alive)+len(missing)), !slices.ContainsFunc(alive, isHidden)
}
