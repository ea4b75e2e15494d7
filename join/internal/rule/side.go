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

// raftLog is what one side of a join has to lose.
type raftLog int

const (
	logUnknown raftLog = iota
	logNone            // the pool has never had a leader
	logGone            // it has had one, and no alive server holds a log now
	logHeld            // an alive server has Raft peers
)

// maxServersAsked is more than any Raft has.
const maxServersAsked = 16

// logEvidence is what is known of a side's log.
type logEvidence struct {
	log     raftLog
	peers   []netip.AddrPort      // of a log that is held
	unasked []cluster.ServerQuery // servers whose answers could change it
	unseen  []netip.AddrPort      // the same, for their event clocks
}

func (e logEvidence) nothingToLose() bool { return e.log == logNone || e.log == logGone }

func (f *Facts) ownLog() logEvidence {
	if f.HasLeader() || len(f.Raft.Peers) > 0 || len(f.Self.RaftPeers) > 0 {
		return logEvidence{log: logHeld, peers: f.Raft.Peers}
	}
	// The status API is one server's word: the agent's own, or that of any one that it lists.
	servers := slices.Concat(f.Members.Servers, f.Members.leavingServers)
	if !f.Self.IsServer() && f.RaftErr == nil && len(servers) == 1 {
		servers = nil
	}
	e := f.logOf(servers, f.Self.LAN.EventClock)
	if e.log == logNone && len(e.unasked) == 0 {
		e = f.compareClocks(servers)
	}
	if e.log == logGone && f.Members.Filtered && f.RaftErr == nil && !f.aloneInGossip() {
		e.log = logUnknown // ACLs may hide a server that holds it
	}
	return e
}

// compareClocks reads the pool of each server that could not be asked, since
// the agent's own event clock can be 30 s behind.
func (f *Facts) compareClocks(servers []*cluster.Member) logEvidence {
	e := logEvidence{log: logNone}
	for _, server := range servers {
		answer, _ := f.AnswerOf(cluster.RPCAddr(server))
		switch s := f.Seen[server.Addr]; {
		case answer.Failure == nil:
		case s == nil:
			e.unseen = append(e.unseen, server.Addr)
		case s.eventClock > 1, s.mayHaveFoundedRaft():
			return logEvidence{log: logUnknown}
		}
	}
	return e
}

// logOf judges a pool by its alive servers' own answers, and by its event clock.
func (f *Facts) logOf(servers []*cluster.Member, eventClock uint64) logEvidence {
	e := logEvidence{log: logGone}
	if len(servers) > maxServersAsked {
		servers, e.log = servers[:maxServersAsked], logUnknown
	}
	for _, server := range servers {
		query := cluster.ServerQuery{Server: *server}
		switch answer, asked := f.AnswerOf(cluster.RPCAddr(server)); {
		case !asked:
			e.log, e.unasked = logUnknown, append(e.unasked, query)
		case answer.Failure != nil:
			e.log = logUnknown
		case len(answer.Peers) > 0:
			return logEvidence{log: logHeld, peers: answer.Peers}
		}
	}
	if eventClock == 1 {
		e.log = logNone
	}
	return e
}

// AnswerOf gives what a server said on its RPC port, now or a moment ago.
func (f *Facts) AnswerOf(rpc netip.AddrPort) (answer ServerAnswer, asked bool) {
	if closed, known := f.Memory.closedServers[rpc]; known {
		return ServerAnswer{Failure: closed.cause}, true
	}
	answer, asked = f.Asked[rpc]
	return answer, asked
}

// statusHidesLog reports whether the status API failed although a server should have answered.
func (f *Facts) statusHidesLog() bool {
	return f.RaftErr != nil && (f.Self.IsServer() || len(f.Members.Servers) > 0 || f.Members.Filtered && f.StatusFailed())
}

// awaitsPeerage reports whether the agent is a server that its pool is about to make a peer.
func (f *Facts) awaitsPeerage() bool {
	return f.Self.IsServer() && f.RaftErr == nil && len(f.Raft.Peers) == 0 && !f.HasLeader() && canElect(f.ownServers())
}

// Unsure reports whether the side is about to show what it is.
func (f *Facts) Unsure() bool {
	return f.Pool == cluster.LAN && (f.statusHidesLog() || f.awaitsPeerage())
}

func (f *Facts) ownServers() []*cluster.Member {
	if f.Self.IsServer() {
		return append(slices.Clip(f.Members.Servers), &f.Self.Member)
	}
	return f.Members.Servers
}

// canElect reports whether the servers are enough for one of them to found a Raft.
func canElect(servers []*cluster.Member) bool {
	voters := 0
	for _, server := range servers {
		if !server.ReadReplica {
			voters++
		}
	}
	return slices.ContainsFunc(servers, func(m *cluster.Member) bool { return m.Bootstrap || m.Expect > 0 && voters >= m.Expect })
}

// awaitMore reports whether a pool has fewer voters than its bootstrap_expect.
func awaitMore(servers []*cluster.Member) bool {
	return !canElect(servers) && slices.ContainsFunc(servers, func(m *cluster.Member) bool { return m.Expect > 0 })
}

// aloneInGossip counts from the agent's own figures, which ACLs don't filter.
func (f *Facts) aloneInGossip() bool {
	lan := &f.Self.LAN
	return lan.Members-lan.Failed-lan.Left == 1
}

// Isolated reports whether the agent is a server with a leader and other
// peers, and no other alive member. Raft finds its peers without gossip.
func (f *Facts) Isolated() bool {
	return f.Self != nil && f.Self.IsServer() && f.HasLeader() && len(f.Raft.Peers) > 1 && f.aloneInGossip()
}

// formerServersHidden reports whether ACLs may hide a failed server.
func (f *Facts) formerServersHidden() bool {
	countsKnown := f.Self.LAN.EventClock > 0
	return f.Members.Filtered && (f.Self.LAN.Failed > 0 || !countsKnown)
}

func (f *Facts) isRaftPeerIP(ip netip.Addr) bool {
	return slices.ContainsFunc(f.Raft.Peers, func(peer netip.AddrPort) bool { return peer.Addr() == ip })
}

// mayBeSolePeer reports whether an agent that does not say who it is could be
// the only server of its cluster.
func (f *Facts) mayBeSolePeer() bool {
	return len(f.Raft.Peers) == 1 && slices.Contains(f.LocalIPs, f.Raft.Peers[0].Addr())
}
