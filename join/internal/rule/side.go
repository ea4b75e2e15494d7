package rule

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// Step 1: this side and each pool, as the judge takes them.

// HasLeader reports whether the status API named a leader.
func (f *Facts) HasLeader() bool { return f.Raft.Leader.IsValid() }

// StatusFailed reports whether the status API was late or broken. A client's
// word that it knows no server is an answer.
func (f *Facts) StatusFailed() bool {
	return f.RaftErr != nil && !errors.Is(f.RaftErr, cluster.ErrNoServers)
}

// ownView is this side. Of the members that are no servers, it has only those that the pool beside it names.
func (f *Facts) ownView(beside []cluster.Member) cluster.View {
	v := cluster.View{
		Members:     append(slices.Clip(f.Members.allServers), f.Self.Member),
		EventClock:  f.Self.LAN.EventClock,
		Partial:     f.Members.Filtered && !f.aloneInGossip() && !errors.Is(f.RaftErr, cluster.ErrNoServers),
		HidesFailed: f.formerServersHidden(),
		Vouched:     f.Catalog != nil && f.Catalog.Admitted && f.Catalog.ID == f.Self.ID,
	}
	for i := range beside {
		if known := f.recalls(&beside[i]); known != nil && !known.IsServer() && known.Name != f.Self.Name {
			v.Members = append(v.Members, *known)
		}
	}
	v.Answers = f.answersOf(f.Members.allServers)
	word := cluster.ServerAnswer{Server: f.Self.Member, Outcome: cluster.RPCAnswered, Raft: f.Raft}
	for _, peer := range f.Self.RaftPeers {
		if word.Raft.PeerIDs = append(word.Raft.PeerIDs, peer.ID); len(f.Raft.Peers) == 0 {
			word.Raft.Peers = append(word.Raft.Peers, peer.Addr)
		}
	}
	switch {
	case f.RaftErr != nil && len(f.Self.RaftPeers) == 0:
		v.Answers = append(v.Answers, f.answersOf([]cluster.Member{f.Self.Member})...)
	case f.Self.IsServer():
		v.Answers = append(v.Answers, word)
	case len(f.Members.Servers) == 1 && len(f.Raft.Peers) == 0:
		word.Server = *f.Members.Servers[0] // nobody else can have answered
		v.Answers = append(v.Answers, word)
	default:
		v.Status = &f.Raft
	}
	return v
}

func (f *Facts) poolView(s *Seen) cluster.View {
	return cluster.View{Members: s.members, EventClock: s.eventClock, Answers: f.answersOf(s.members)}
}

// unreadView is a pool that could not be read. Without the key, a side that
// knows its own Raft can still ask whoever is at the address on the RPC port.
func (f *Facts) unreadView(addr netip.AddrPort, s *Seen, own cluster.View) cluster.View {
	v, there := cluster.View{Partial: true}, f.Self.Member
	there.Name, there.ID, there.Addr, there.Role = "", "", addr, report.RoleServer
	there.RPCPort = cmp.Or(there.RPCPort, f.Raft.Leader.Port())
	if s.wantsKey() && judge.LogOf(own) == judge.LogHeld && (f.Self.IsServer() || own.Vouched) {
		v.Members = []cluster.Member{there}
		v.Answers = f.answersOf(v.Members)
	}
	return v
}

func (f *Facts) answersOf(members []cluster.Member) (answers []cluster.ServerAnswer) {
	for i := range members {
		if m := &members[i]; m.IsServer() && (m.Alive() || m.Status == cluster.StatusLeaving) {
			if answer, asked := f.AnswerOf(cluster.RPCAddr(m)); asked {
				answer.Server = *m
				answers = append(answers, answer)
			}
		}
	}
	return answers
}

// AnswerOf gives what a server said on its RPC port, now or a moment ago.
func (f *Facts) AnswerOf(rpc netip.AddrPort) (answer cluster.ServerAnswer, asked bool) {
	if closed, known := f.Memory.closedServers[rpc]; known {
		return cluster.ServerAnswer{Outcome: cluster.RPCFailedTLS, Cause: closed.cause.Message}, true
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
	return f.Self.IsServer() && f.RaftErr == nil && len(f.Raft.Peers) == 0 && !f.HasLeader() && f.poolCanElect()
}

// Unsure reports whether the side is about to show what it is.
func (f *Facts) Unsure() bool {
	return f.Pool == cluster.LAN && (f.statusHidesLog() || f.awaitsPeerage())
}

func (f *Facts) poolCanElect() bool {
	servers := cluster.AliveServers(f.Members.allServers)
	if f.Self.IsServer() {
		servers = append(servers, f.Self.Member)
	}
	return judge.CanElect(servers)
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
