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
	others := slices.Clip(f.Members.allServers)
	for i := range beside {
		if known := f.recalls(&beside[i]); known != nil && !known.IsServer() && known.Name != f.Self.Name {
			others = append(others, *known)
		}
	}
	partial := f.Members.Filtered && !f.aloneInGossip() && !errors.Is(f.RaftErr, cluster.ErrNoServers)
	var status *cluster.Raft
	if f.RaftErr == nil && (!partial || f.statusIsOwn()) {
		status = &f.Raft
	}
	answers := f.answersOf(append(slices.Clip(f.Members.allServers), f.Self.Member))
	v := cluster.ViewOfAPI(f.Self, others, status, answers)
	v.Partial, v.HidesFailed = partial, f.formerServersHidden()
	return v
}

// statusIsOwn reports whether the status API is known to speak for the agent's own cluster:
// the agent is a server, or the catalog behind that API has admitted it.
func (f *Facts) statusIsOwn() bool {
	return f.Self.IsServer() || f.Catalog != nil && f.Catalog.Admitted && f.Catalog.ID == f.Self.ID
}

func (f *Facts) poolView(s *Seen) cluster.View {
	look := cluster.Look{Outcome: s.Outcome, Members: s.members, EventClock: s.eventClock}
	return cluster.ViewOfLook(look, f.answersOf(s.members))
}

// unreadView is a pool that could not be read. Without the key, a side that knows its own
// Raft can still ask whoever is at the address on the RPC port: ask is that question, until it is answered.
func (f *Facts) unreadView(addr netip.AddrPort, s *Seen, own cluster.View) (_ cluster.View, ask []cluster.Member) {
	v := f.poolView(s)
	if !s.wantsKey() || judge.LogOf(own) != judge.LogHeld || !f.statusIsOwn() {
		return v, nil
	}
	there := cluster.Member{
		Addr: addr, RPCPort: cmp.Or(f.Self.RPCPort, f.Raft.Leader.Port()), Role: report.RoleServer,
		Datacenter: f.Self.Datacenter, UseTLS: f.Self.UseTLS,
	}
	answer, asked := f.AnswerOf(cluster.RPCAddr(&there))
	if !asked || answer.Outcome == cluster.RPCUntried {
		return v, []cluster.Member{there}
	}
	answer.Server = there
	v.Answers = []cluster.ServerAnswer{answer}
	return v, nil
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
