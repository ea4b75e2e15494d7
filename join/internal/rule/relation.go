package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 2: how a pool relates to this side, and so whether a join could bring
// two Raft logs together.

// knowsPool reports whether the agent knows another alive member of a pool.
func (f *Facts) knowsPool(s *Seen) bool {
	if f.Members.Filtered {
		lostItsServers := len(s.Servers) > 0 && f.RaftErr != nil
		own := f.Self.In(f.Pool)
		return own.Members-own.Failed-own.Left > 1 && !lostItsServers
	}
	known := func(m *cluster.Member) bool {
		return f.Members.knowsAlive(m) && (f.Pool == cluster.LAN || m.Datacenter != f.Self.Datacenter)
	}
	return slices.ContainsFunc(s.Servers, known) || slices.ContainsFunc(s.clients, known)
}

// isOwnCluster reports whether node IDs leave no doubt: the pool has one of the
// agent's own Raft peers, or no servers but those that the agent has now. A pool
// whose servers have all failed is judged by those.
func (f *Facts) isOwnCluster(s *Seen) bool {
	if f.Self.IsServer() && f.listsAgent(s) && s.OwnEntry.ID == f.Self.ID {
		return true
	}
	if len(s.Servers) == 0 {
		return slices.ContainsFunc(s.deadServers, func(server *cluster.Member) bool {
			return server.ID == f.Self.ID || f.isOwnPeer(server.ID) || f.Members.listsServer(server)
		})
	}
	present := 0
	for _, server := range s.Servers {
		if f.isOwnPeer(server.ID) {
			return true
		}
		if known := f.Members.serversByID[server.ID]; known != nil && known.Alive() {
			present++
		}
	}
	return present == len(s.Servers)
}

func (f *Facts) isOwnPeer(id string) bool {
	return slices.ContainsFunc(f.Self.RaftPeers, func(peer cluster.RaftPeer) bool { return peer.ID == id })
}

// hasOwnLeader reports whether a pool has a server at the address of this
// side's leader. The status API goes by address too, so a stranger at a dead
// server's IP can answer it: the leader counts only if each server of this side
// is in that pool or that Raft, or if the agent's own Raft or catalog entry vouches for it.
func (f *Facts) hasOwnLeader(servers []*cluster.Member) bool {
	at := slices.IndexFunc(servers, func(m *cluster.Member) bool { return cluster.RPCAddr(m) == f.Raft.Leader })
	if at < 0 {
		return false
	}
	listed := f.Members.leader(f.Raft.Leader)
	replaced := listed != nil && listed.ID != servers[at].ID
	if f.Self.IsServer() {
		return !replaced && (len(f.Self.RaftPeers) == 0 || f.isOwnPeer(servers[at].ID))
	}
	leftBehind := f.Members.Filtered || slices.ContainsFunc(f.Members.Servers, func(own *cluster.Member) bool {
		isPeer := !replaced && slices.Contains(f.Raft.Peers, cluster.RPCAddr(own))
		return !isPeer && !slices.ContainsFunc(servers, func(m *cluster.Member) bool { return m.Addr == own.Addr })
	})
	return !leftBehind || !replaced && f.Catalog != nil && f.Catalog.Admitted && f.Catalog.ID == f.Self.ID
}

// relate says whether a pool that was read may be joined.
func (f *Facts) relate(a cluster.Address, s *Seen) Judgement {
	if f.Pool == cluster.WAN || f.AllowMerge {
		return joinable
	}
	if f.isOwnCluster(s) {
		return Judgement{State: cluster.StateJoinable, ownCluster: true}
	}
	if f.hasOwnLeader(s.Servers) {
		if f.Self.IsServer() || f.Members.Filtered {
			return joinable
		}
		return f.relateOrphan(a, s) // a stranger may answer at the IP of the one server that has not failed
	}
	own := f.ownLog()
	if j, undecided := f.undecided(own); undecided {
		return j
	}
	if slices.ContainsFunc(s.Servers, f.Members.listsServer) {
		return f.relateKnown(s, own)
	}

	switch own.log {
	case logNone:
		return joinable
	case logGone:
		return f.relateOrphan(a, s)
	case logHeld:
		if s.IsNew() && len(s.Servers)+len(s.deadServers) == 0 {
			return joinable
		}
		// Without a leader, ensure waits for new servers and lost clients to come by themselves.
		mayPass := !f.HasLeader() && (s.IsNew() || len(s.Servers) == 0)
		return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonWouldMerge, mayPass: mayPass}
	default:
	}
	switch theirs := f.logOf(s.Servers, s.eventClock); {
	case len(theirs.unasked) > 0:
		return asking(theirs.unasked...)
	case theirs.log == logNone, theirs.log != logHeld && awaitMore(f.ownServers()) && awaitMore(s.Servers) && !s.hasOutlivedAServer():
		return joinable
	}
	return f.unconfirmed()
}

// undecided holds an address back until this side's log is as well known as it can be.
func (f *Facts) undecided(own logEvidence) (Judgement, bool) {
	if len(own.unasked) > 0 && !f.Unsure() {
		return asking(own.unasked...), true
	}
	if len(own.unseen) > 0 && !f.Unsure() {
		return Judgement{State: cluster.StateWaiting, look: own.unseen}, true
	}
	unsure := f.Unsure() || own.nothingToLose() && canElect(f.Members.Servers)
	return Judgement{State: cluster.StateWaiting, Reason: cluster.ReasonUnsure}, unsure
}

// relateKnown is for a pool with a server that the agent lists, in any state.
// That is the same cluster, unless the server was never one of its Raft peers
// and has another Raft by now: one of the two has gone over to other servers.
func (f *Facts) relateKnown(s *Seen, own logEvidence) Judgement {
	wasPeer := func(server *cluster.Member) bool {
		known := f.Members.serversByID[server.ID]
		return known != nil && len(f.Self.RaftPeers) == 0 && slices.Contains(own.peers, cluster.RPCAddr(known))
	}
	isStranger := func(server *cluster.Member) bool { return !f.Members.listsServer(server) }
	if len(own.peers) > 0 && !slices.ContainsFunc(s.Servers, wasPeer) {
		switch theirs := f.logOf(s.Servers, 0); {
		case len(theirs.unasked) > 0:
			return asking(theirs.unasked...)
		case theirs.log == logHeld && 2*shared(own.peers, theirs.peers) <= min(len(own.peers), len(theirs.peers)):
			return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonWouldMerge, mayPass: true}
		case theirs.log == logUnknown && (canElect(s.Servers) || slices.ContainsFunc(s.Servers, isStranger)):
			return f.unconfirmed()
		}
	}
	return Judgement{State: cluster.StateJoinable, ownCluster: true}
}

// maxFormerServers bounds the looks at failed servers, which pile up where
// servers are often replaced.
const maxFormerServers = 32

// relateOrphan looks for a former server that may come back, since the agent
// would then bridge two clusters. A paused process still accepts connections,
// where a dead one's host refuses them. Silence proves nothing, and counts only
// against an address that was already listed beside the working cluster, and
// so can't be its replacement.
func (f *Facts) relateOrphan(a cluster.Address, s *Seen) Judgement {
	if len(s.Servers) == 0 || f.Members.Filtered && f.listsAgent(s) {
		return joinable
	}
	if f.formerServersHidden() {
		return f.unconfirmed()
	}
	var unseen []netip.AddrPort
	for _, server := range f.Members.failedServers[:min(len(f.Members.failedServers), maxFormerServers)] {
		there := f.Seen[server.Addr]
		if there == nil {
			unseen = append(unseen, server.Addr)
			continue
		}
		back := there.Host != nil && there.Host.Name == server.Name && there.Host.ID == server.ID
		silent := there.Outcome == cluster.LookUnreached && there.Failure.Reason != cluster.ReasonConnectionRefused
		if there.Outcome == cluster.LookStalled || back || silent && f.Memory.listedBeside[a.AddrPort] {
			return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonServersPaused, Culprit: server}
		}
	}
	if len(unseen) > 0 {
		return Judgement{State: cluster.StateWaiting, look: unseen}
	}
	return joinable
}

// unconfirmed is the refusal for want of evidence. Without a leader more may yet
// come, and a leader that is alone in gossip is joined by its followers.
func (f *Facts) unconfirmed() Judgement {
	return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonUnconfirmed, mayPass: !f.HasLeader() || f.Isolated()}
}

var joinable = Judgement{State: cluster.StateJoinable}

func asking(queries ...cluster.ServerQuery) Judgement {
	return Judgement{State: cluster.StateWaiting, ask: queries}
}
