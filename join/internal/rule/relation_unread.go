package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 2, for a pool that can't be read.

// relateUnread says whether a pool that could not be read may be joined.
func (f *Facts) relateUnread(a cluster.Address, s *Seen) Judgement {
	if f.Pool == cluster.WAN || f.AllowMerge {
		return joinable
	}
	own := f.ownLog()
	if j, undecided := f.undecided(own); undecided {
		return j
	}
	switch leader := f.Members.leader(f.Raft.Leader); {
	case own.log == logNone, own.log == logGone && !f.formerServersHidden():
		return joinable
	case !s.wantsKey():
		return f.unconfirmed()
	case leader != nil && leader.Addr == a.AddrPort && f.hasOwnLeader([]*cluster.Member{leader}):
		return joinable
	case !f.Self.IsServer() || own.log == logGone:
		return f.unconfirmed()
	}

	// A server goes on without the key, or a cluster could not come back from a power cut.
	rpc := netip.AddrPortFrom(a.Addr(), cluster.RPCAddr(&f.Self.Member).Port())
	answer, asked := f.AnswerOf(rpc)
	switch {
	case !asked:
		like := f.Self.Member
		like.Addr = a.AddrPort
		return asking(cluster.ServerQuery{Server: like, WantIDs: true})
	case answer.Stalled:
		return f.unconfirmed() // it may be a stranger that is paused
	case len(answer.Peers) > 0 && own.log == logHeld && f.isAnotherRaft(answer.Raft, own.peers):
		return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonWouldMerge}
	case answer.Failure == nil && (len(answer.Peers) > 0) != (own.log == logHeld):
		return f.unconfirmed() // the side without a log makes the join
	case slices.ContainsFunc(answer.PeerIDs, f.isOwnPeer), f.HasLeader() && answer.Leader == f.Raft.Leader:
		return joinable
	case rpc == f.Raft.Leader, !f.HasLeader() && (own.log != logHeld || f.mayBeRestarting(rpc, own.peers)):
		return joinable
	}
	return f.unconfirmed()
}

// mayBeRestarting reports whether a server with a log has no better way to find its peers.
func (f *Facts) mayBeRestarting(rpc netip.AddrPort, peers []netip.AddrPort) bool {
	return len(peers) > 1 && (f.aloneInGossip() || f.hasMoved()) || slices.Contains(peers, rpc)
}

// hasMoved reports whether the agent's own Raft has it at another address.
func (f *Facts) hasMoved() bool {
	return len(f.Raft.Peers) > 0 && !slices.Contains(f.Raft.Peers, cluster.RPCAddr(&f.Self.Member))
}

// isAnotherRaft compares node IDs where it has them. Else it wants most
// addresses in common, since a dead peer's may be a stranger's. After a move,
// the agent's own old one may be all that is left.
func (f *Facts) isAnotherRaft(theirs cluster.Raft, peers []netip.AddrPort) bool {
	if len(theirs.PeerIDs) > 0 && len(f.Self.RaftPeers) > 0 {
		return !slices.ContainsFunc(theirs.PeerIDs, f.isOwnPeer)
	}
	keepsOldAddress := f.hasMoved() && slices.ContainsFunc(f.Self.RaftPeers, func(peer cluster.RaftPeer) bool {
		return peer.ID == f.Self.ID && slices.Contains(theirs.Peers, peer.Addr)
	})
	return !keepsOldAddress && 2*shared(peers, theirs.Peers) <= max(len(peers), len(theirs.Peers))
}

func shared(these, those []netip.AddrPort) (count int) {
	for _, addr := range these {
		if slices.Contains(those, addr) {
			count++
		}
	}
	return count
}
