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
	answer := cluster.ServerAnswer{Outcome: cluster.RPCAnswered}
	for _, peer := range peers {
		answer.Raft.Peers = append(answer.Raft.Peers, rpcAt(peer))
	}
	s.Asked[rpcAt(n)] = answer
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

func TestANewAgentComparesClustersThatAnswer(t *testing.T) {
	connected := func(s *scene) { s.Connected = map[netip.AddrPort]bool{s.at(2): true} }
	after := func(wait time.Duration) func(*scene) { return func(s *scene) { s.SinceFirstPool = wait } }
	alone := func() *scene { return lone().targets(1, 2).shows(1, server(1)) }
	ahead := func() *scene { return lone().targets(1, 2, 3).shows(1, server(1), server(3)) }
	checkRule(t, []ruleCase{
		{"it reads one that has connected", ahead().and(connected), "look 2"},
		{"but not for long", ahead().and(connected).and(after(comparisonTime)), "join 1"},
		{"unless that could outvote the first", alone().and(connected).and(after(comparisonTime)), "look 2"},
		{"and then for a second", alone().and(connected).and(after(voteTime)), "join 1"},
		{"a silent address that could gets a moment", alone(), "look 2"},
		{"and no more", alone().and(after(dialGrace)), "join 1"},
		{"one that could not gets none", ahead(), "join 1"},
		{"nor does one of the same pool", lone().targets(1, 2).shows(1, server(1), server(2)).and(connected), "join 1"},
		{"of several pools, it asks which hold a log", alone().shows(2, server(2)), "ask 1 2"},
	})
}

func TestTheLastOfTheNewServersLetsTheOthersGoFirst(t *testing.T) {
	beside := func(one, other int) *scene {
		s := agent(server(7)).and(neverLed).targets(one, other, 4).shows(4, server(4), server(5), server(6))
		s.says(one).says(other).says(4, 4, 5, 6).says(5).says(6)
		return s.showsNew(one, server(one)).showsNew(other, server(other))
	}
	checkRule(t, []ruleCase{
		{"the third by name", beside(1, 2), "wait"},
		{"not for long", beside(1, 2).and(func(s *scene) { s.Waited = newServersHeadStart }), "join 4"},
		{"the second", beside(1, 8), "join 4"},
		{"nobody waits to found a cluster", beside(1, 2).showsNew(4, server(4), server(5)).says(4), "join 4"},
	})
}

func TestWhatAProcessRemembers(t *testing.T) {
	for hadLeader, s := range map[bool]*scene{true: working(), false: restarted()} {
		s.targets(9).shows(9, server(9)).says(9, 9)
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
