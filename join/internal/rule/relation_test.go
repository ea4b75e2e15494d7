package rule

import (
	"net/netip"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

func rpcAt(n int) netip.AddrPort { return netip.AddrPortFrom(ip(n), 8300) }

// says gives server n's answer on its RPC port.
func (s *scene) says(n int, peers ...int) *scene {
	var answer ServerAnswer
	for _, peer := range peers {
		answer.Peers = append(answer.Peers, rpcAt(peer))
	}
	s.Asked[rpcAt(n)] = answer
	return s
}

func (s *scene) mute(nodes ...int) *scene {
	for _, n := range nodes {
		s.Asked[rpcAt(n)] = ServerAnswer{Failure: &cluster.Error{}}
	}
	return s
}

// showsNew is shows, for a pool that has never had a leader.
func (s *scene) showsNew(n int, members ...cluster.Member) *scene {
	s.shows(n, members...).Seen[s.at(n)].eventClock = 1
	return s
}

func neverLed(s *scene) { s.Self.LAN.EventClock = 1 }

// restarted is server 7, alone, with the log of a cluster of three.
func restarted() *scene {
	s := agent(server(7)).peers(7, 1, 2)
	for _, n := range []int{7, 1, 2} {
		s.Self.RaftPeers = append(s.Self.RaftPeers, cluster.RaftPeer{ID: server(n).ID, Addr: rpcAt(n)})
	}
	return s
}

func strangerAt(n int) cluster.Member {
	return with(server(n), func(m *cluster.Member) { m.Name, m.ID = "x", "idx" })
}

func movedTo(n int, m cluster.Member) cluster.Member {
	return with(m, func(m *cluster.Member) { m.Addr = gossipAt(n) })
}

func TestWhatShowsTheSameCluster(t *testing.T) {
	electing := func() *scene { return agent(client(7), server(1), failed(server(2))).peers(1, 2) }
	dropped := func() *scene {
		return agent(client(7), server(1), failed(server(2))).peers(1).targets(2).shows(2, server(2))
	}
	checkRule(t, []ruleCase{
		{"an ID from the agent's own Raft", restarted().targets(9).shows(9, movedTo(9, server(1))), "join 9"},
		{"a peer's IP does not", restarted().targets(1).shows(1, strangerAt(1)), "would_merge for good"},
		{"nor do all the peers' IPs", restarted().targets(1).shows(1, strangerAt(1), strangerAt(2)), "would_merge for good"},
		{"a failed peer's ID", electing().targets(2).shows(2, server(2)), "join 2"},
		{"also where it has moved", electing().targets(9).shows(9, movedTo(9, server(2))), "join 9"},
		{"a server that is no peer is put to the test", dropped(), "ask 2"},
		{"and passes with peers in common", dropped().says(2, 1, 2), "join 2"},
		{"or where it can't be asked", dropped().mute(2), "join 2"},
		{"unless it is among strangers", dropped().shows(2, server(2), server(9)).mute(2, 9), "unconfirmed"},
		{"but not with another Raft", dropped().says(2, 2), "would_merge"},
		{"a client that has just lost this side's server", working().targets(9).shows(9, client(9), failed(server(1))), "join 9"},
		{"but not one that has found others", working().targets(9).shows(9, client(9), failed(server(1)), server(8)), "would_merge for good"},
		{"a stranger at a dead peer's IP", electing().targets(2).shows(2, strangerAt(2)), "would_merge for good"},
		{"a rebuilt server at the leader's address", agent(client(7), server(1)).led(1).targets(9).shows(9, strangerAt(1)), "join 9"},
		{"unless a failed one is only paused", agent(client(7), server(1), failed(server(2))).led(1).targets(9).shows(9, strangerAt(1)).sees(2, stalled), "servers_paused"},
		{"unless this side has another server", working().targets(9).shows(9, strangerAt(1)), "would_merge for good"},
		{"which was not rebuilt too", working().targets(9).shows(9, strangerAt(1), strangerAt(2)), "join 9"},
		{"or is one", restarted().led(1).targets(9).shows(9, strangerAt(1)), "would_merge for good"},
		{"an unlisted leader whose peers are this side's servers", agent(client(7), server(2)).led(1, 2).targets(9).shows(9, server(1)), "join 9"},
		{"but not the leader of a stranger at a server's IP", agent(client(7), server(2), server(3)).led(1, 2).targets(9).shows(9, strangerAt(1)), "would_merge for good"},
	})
}

func TestASideThatHoldsALog(t *testing.T) {
	replacement := func() *scene { return agent(server(7), server(1)).targets(9).shows(9, server(9)) }
	checkRule(t, []ruleCase{
		{"with a leader", working().targets(9).shows(9, server(9)), "would_merge for good"},
		{"unless allowed", working().targets(9).shows(9, server(9)).and(allowMerge), "join 9"},
		{"in an election", agent(client(7), server(1)).peers(1, 2).targets(9).shows(9, server(9)), "would_merge for good"},
		{"a sole peer before its election", agent(server(7)).peers(7).targets(9).shows(9, server(9)), "would_merge for good"},
		{"a restarted server, alone", restarted().targets(9).shows(9, server(9)), "would_merge for good"},
		{"an empty server asks the survivor", replacement(), "ask 1"},
		{"and believes it", replacement().says(1, 1, 2, 3), "would_merge for good"},
		{"even if its clock is new", replacement().and(neverLed).says(1, 1, 2, 3), "would_merge for good"},
		{"new clients are joined", working().targets(9).showsNew(9, client(9)), "join 9"},
		{"orphaned ones are not", working().targets(9).shows(9, client(9)), "would_merge for good"},
		{"nor ones that have lost a server", working().targets(9).showsNew(9, client(9), failed(server(8))), "would_merge for good"},
		{"new servers come by themselves", restarted().targets(9).showsNew(9, server(9)), "would_merge"},
		{"a refusal outlives the servers", lone().targets(9).shows(9, server(9)).and(func(s *scene) { s.Memory.merges[s.at(9)] = true }), "would_merge for good"},
	})
}

func TestASideWhoseLogIsNotKnown(t *testing.T) {
	expecting := func(n int) cluster.Member { return with(server(n), func(m *cluster.Member) { m.Expect = 5 }) }
	half := func() *scene { return agent(expecting(7), expecting(1)).mute(1).targets(9) }
	afterALoss := func(dead ...cluster.Member) *scene {
		s := agent(server(7), server(1)).and(neverLed).mute(1).showsNew(1, append(dead, server(7), server(1))...)
		return s.targets(9).shows(9, server(9)).says(9, 9)
	}
	replica := with(server(2), func(m *cluster.Member) { m.ReadReplica = true })
	checkRule(t, []ruleCase{
		{"asks the other side", half().shows(9, expecting(9)), "ask 9"},
		{"joins a new pool", half().showsNew(9, server(9), server(8), server(6)).mute(9, 8, 6), "join 9"},
		{"and the other half of its own", half().shows(9, expecting(9)).mute(9), "join 9"},
		{"but not a half that holds a log", half().shows(9, expecting(9)).says(9, 9, 8), "unconfirmed"},
		{"nor a quorum that has lost a server", half().shows(9, expecting(9), expecting(8), expecting(6), failed(expecting(5))).mute(9, 8, 6), "unconfirmed"},
		{"nor a whole cluster", half().shows(9, server(9), server(8), server(6)).mute(9, 8, 6), "unconfirmed"},
		{"servers that all say no have nothing to lose", half().says(1).shows(9, server(9)), "join 9"},
		{"a new clock is compared with the servers'", half().and(neverLed).shows(9, server(9)), "look 1"},
		{"a pool that never had a leader has nothing to lose", half().and(neverLed).showsNew(1, expecting(1)).shows(9, server(9)), "join 9"},
		{"nor has one that lost a server while it was short", afterALoss(failed(server(2))), "join 9"},
		{"but one that had enough may hold a log", afterALoss(failed(server(2)), failed(server(3))), "unconfirmed"},
		{"and the agent's clock may be behind", half().and(neverLed).shows(1, expecting(1)).shows(9, server(9)).says(9, 9), "unconfirmed"},
		{"one server's word covers a pool of one server", agent(client(7), server(1)).targets(9).shows(9, server(9)), "join 9"},
		{"but not of two", agent(client(7), server(1), server(2)).targets(9).shows(9, server(9)), "ask 1 2"},
		{"a late status API", agent(client(7), server(1)).and(statusLate).targets(9).shows(9, server(9)), "unsure"},
		{"a server's own late status", agent(server(7), client(8)).and(statusLate).targets(9).shows(9, server(9)), "unsure"},
		{"a server about to be a peer", agent(server(7), server(1), server(2)).targets(9).shows(9, server(9)), "unsure"},
		{"a read replica does not make it so", agent(server(7), server(1), replica).says(1).says(2).targets(9).shows(9, server(9)), "join 9"},
		{"an orphan whose servers ACLs hide", agent(client(7), failed(server(1))).and(ownNodeOnly).targets(9).shows(9, server(9)), "unconfirmed"},
	})
}

func TestAServerWithoutTheKey(t *testing.T) {
	keyless := func(n int) *scene { return restarted().targets(n).sees(n, locked) }
	withCompany := func(s *scene) { s.Self.LAN.Members = 2 }
	knowsIDs := func(ids ...string) func(*scene) {
		return func(s *scene) {
			s.Asked[rpcAt(9)] = ServerAnswer{Raft: cluster.Raft{Peers: []netip.AddrPort{rpcAt(9)}, PeerIDs: ids}}
		}
	}
	checkRule(t, []ruleCase{
		{"asks on the RPC port", keyless(1), "ask 1"},
		{"joins its own Raft", keyless(1).says(1, 7, 1, 2), "join 1"},
		{"also at new addresses", keyless(9).and(knowsIDs("id1")), "join 9"},
		{"refuses another", keyless(9).says(9, 9, 8), "would_merge for good"},
		{"also at a peer's IP", keyless(1).says(1, 1, 8, 9), "would_merge for good"},
		{"common addresses open no other door", keyless(9).says(9, 9, 1, 2).and(withCompany), "unconfirmed"},
		{"waits for an empty server", keyless(1).says(1), "unconfirmed"},
		{"alone, it joins what it can't ask", keyless(9).mute(9), "join 9"},
		{"but not what stalls", keyless(9).and(func(s *scene) { s.Asked[rpcAt(9)] = ServerAnswer{Failure: &cluster.Error{}, Stalled: true} }), "unconfirmed"},
		{"in company, only at a peer's address", keyless(9).mute(9).and(withCompany), "unconfirmed"},
		{"as here", keyless(1).mute(1).and(withCompany), "join 1"},
		{"with a leader, only the leader", keyless(1).led(1).mute(1), "join 1"},
		{"and waits for the others", keyless(2).led(1).mute(2), "unconfirmed"},
		{"a client brings no servers together", agent(client(7), server(1)).peers(1, 2).targets(2).sees(2, locked), "unconfirmed"},
	})
}

func TestANewAgentComparesClustersThatAnswer(t *testing.T) {
	connected := func(s *scene) { s.Connected = map[netip.AddrPort]bool{s.at(2): true} }
	first := func() *scene { return lone().targets(1, 2, 3).shows(1, server(1)) }
	checkRule(t, []ruleCase{
		{"it reads one that has connected", first().and(connected), "look 2"},
		{"but not for long", first().and(connected).and(func(s *scene) { s.SinceFirstPool = comparisonTime }), "join 1"},
		{"nor one of the same pool", lone().targets(1, 2).shows(1, server(1), server(2)).and(connected), "join 1"},
		{"and takes the most servers", first().shows(2, server(2), server(3)), "join 2"},
	})
}

func TestTheLastOfTheNewServersLetsTheOthersGoFirst(t *testing.T) {
	beside := func(one, other int) *scene {
		s := agent(server(7)).and(neverLed).targets(one, other, 4).shows(4, server(4), server(5), server(6))
		return s.showsNew(one, server(one)).showsNew(other, server(other))
	}
	checkRule(t, []ruleCase{
		{"the third by name", beside(1, 2), "wait"},
		{"not for long", beside(1, 2).and(func(s *scene) { s.Waited = newServersHeadStart }), "join 4"},
		{"the second", beside(1, 8), "join 4"},
		{"nobody waits to found a cluster", beside(1, 2).showsNew(4, server(4), server(5)), "join 4"},
	})
}

func TestWhatAProcessRemembers(t *testing.T) {
	for hadLeader, s := range map[bool]*scene{true: working(), false: restarted()} {
		s.targets(9).shows(9, server(9))
		if s.Memory.Learn(&s.Facts, Decide(&s.Facts, s.Pace), time.Unix(1, 0)); s.Memory.merges[s.at(9)] != hadLeader {
			t.Errorf("with a leader: %t; the refusal is remembered: %t", hadLeader, !hadLeader)
		}
	}

	s, limit := lone().targets(9), 2*time.Second
	for _, want := range []time.Duration{4 * time.Second, 8 * time.Second, 10 * time.Second, 10 * time.Second} {
		s.sees(9, &Seen{Outcome: cluster.LookStalled, Failure: stalled.Failure, limit: limit})
		s.Memory.Learn(&s.Facts, Decide(&s.Facts, s.Pace), time.Unix(1, 0))
		if limit = s.Memory.LookTime(s.at(9)); limit != want {
			t.Errorf("the next look gets %s, want %s", limit, want)
		}
	}
}
