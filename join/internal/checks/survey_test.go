package checks

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

func listAt(n int, members ...cluster.Member) cluster.Look {
	return cluster.Look{Addr: server(n).Addr, Members: members, EventClock: 2}
}

func forgotten(n int) cluster.Member {
	return cluster.Member{Name: server(n).Name, Status: cluster.StatusFailed}
}

func rebuilt(m *cluster.Member) { m.ID += "-new" }

// surveyOf takes every look's address for a target, and hands each answer to the pool that has its server alive.
func surveyOf(kind cluster.Pool, looks []cluster.Look, answers ...cluster.ServerAnswer) *survey {
	s := newSurvey(SurveyConfig{Config: Config{Pool: kind}})
	s.noPings = "pass --reach"
	for _, look := range looks {
		s.addrs = append(s.addrs, look.Addr)
		s.pools.Add(look)
	}
	for _, p := range s.pools.List {
		for _, answer := range answers {
			if own := p.Named(answer.Server.Name); own != nil && own.Alive() {
				p.Answers = append(p.Answers, answer)
			}
		}
	}
	s.pools.Sort()
	return s
}

func withoutCommit(*Cluster) Result { return Result{} }

func TestListsAreGroupedWhateverTheirOrder(t *testing.T) {
	looks := []cluster.Look{
		listAt(1, server(1), forgotten(7)),
		listAt(2, server(2), server(7, dead), server(1, dead)),
		listAt(3, server(3), server(1), server(2)), // it alone ties the first two together
		listAt(5, server(5), server(1, rebuilt)),   // a namesake ties nothing
	}
	for range 2 {
		for range looks {
			looks = append(looks[1:], looks[0])
			var got []string
			for _, p := range surveyOf(cluster.LAN, looks).pools.List {
				got = append(got, Listed(clusterOf(p).where(func(*cluster.Member) bool { return true }),
					func(m cluster.Member) string { return m.ID + ":" + m.Status.String() }))
			}
			if want := []string{"id1:alive, id2:alive, id3:alive, id7:failed", "id1-new:alive, id5:alive"}; !slices.Equal(got,
				want) {
				t.Errorf("starting at %s: got %q, want %q", looks[0].Addr, got, want)
			}
		}
		slices.Reverse(looks)
	}
}

func TestAPartitionIsToldFromTwoClusters(t *testing.T) {
	for _, c := range []struct {
		name    string
		looks   []cluster.Look
		answers []cluster.ServerAnswer
		want    string
	}{
		{"each side mourns the other, and no server can be asked",
			[]cluster.Look{listAt(1, server(1), server(2), forgotten(3)), listAt(3, server(3), forgotten(1), forgotten(2))},
			nil, "pool_partitioned:error"},
		{"the majority has dropped the minority from Raft",
			[]cluster.Look{listAt(1, server(1), server(2), forgotten(3)), listAt(3, server(3), forgotten(1), forgotten(2))},
			[]cluster.ServerAnswer{says(1, raft(1, 1, 2)), says(2, raft(1, 1, 2)), says(3, raft(0, 1, 2, 3))},
			"pool_partitioned:error"},
		{"a restart has wiped gossip's memory, and not Raft's",
			[]cluster.Look{listAt(1, server(1), server(2)), listAt(3, server(3))},
			[]cluster.ServerAnswer{says(1, raft(1, 1, 2, 3)), says(2, raft(1, 1, 2, 3)), says(3, raft(0, 1, 2, 3))},
			"pool_partitioned:error"},
		{"the minority was recovered with peers.json",
			[]cluster.Look{listAt(1, server(1), server(2), forgotten(3)), listAt(3, server(3), forgotten(1), forgotten(2))},
			[]cluster.ServerAnswer{says(1, raft(1, 1, 2)), says(2, raft(1, 1, 2)), says(3, raft(3, 3))}, "split_brain:error"},
		{"new servers have the names and addresses of a survivor's peers",
			[]cluster.Look{listAt(1, server(1, rebuilt), server(2, rebuilt)), listAt(3, server(3), forgotten(1), forgotten(2))},
			[]cluster.ServerAnswer{says(1, raft(1, 1, 2)), says(2, raft(1, 1, 2)), says(3, raft(0, 1, 2, 3))},
			"split_brain:error quorum_lost:error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			want(t, surveyOf(cluster.LAN, c.looks, c.answers...).checkPools(time.Time{}, withoutCommit), c.want,
				"[s1, s2 (2 members)] and [s3 (1 member)]")
		})
	}
}

func TestSharedNamesAreNoPartition(t *testing.T) {
	elsewhere := func(m *cluster.Member) { m.Datacenter = "dc2" }
	for findings, looks := range map[string][]cluster.Look{
		"": {listAt(1, server(1), forgotten(2)), listAt(2, server(2, elsewhere), forgotten(1))},
		"unconfirmed:warning": {
			listAt(1, server(1), server(8, client), forgotten(9)), listAt(2, server(2), server(9, client), forgotten(8)),
		},
	} {
		want(t, surveyOf(cluster.LAN, looks).checkPools(time.Time{}, withoutCommit), findings)
	}
}

func TestServersThatSayNothingAreAClusterOnlyIfTheyRunAndHaveMet(t *testing.T) {
	other, orphan := listAt(4, server(4), server(5), server(6)), server(9, client)
	together := []cluster.Look{other, listAt(1, server(1), server(2), server(3), orphan)}
	want(t, surveyOf(cluster.LAN, together).checkPools(time.Time{}, withoutCommit), "split_brain:error")

	apart := []cluster.Look{
		other, listAt(1, server(1), orphan), listAt(2, server(2), orphan), listAt(3, server(3), orphan),
	}
	want(t, surveyOf(cluster.LAN, apart).checkPools(time.Time{}, withoutCommit), "unconfirmed:warning")

	gone := cluster.ServerAnswer{Server: server(3), Outcome: cluster.RPCUnreachable}
	want(t, surveyOf(cluster.LAN, together, gone).checkPools(time.Time{}, withoutCommit),
		"rpc_unreachable:error unconfirmed:warning")
}

func TestAServerProbesOnlyItsOwnPool(t *testing.T) {
	for _, c := range []struct {
		name   string
		looks  []cluster.Look
		probes bool
	}{
		{"they list each other", []cluster.Look{listAt(1, server(1), server(2)), listAt(2, server(2), server(1))}, true},
		{"the other can't be read from here", []cluster.Look{listAt(1, server(1), server(2))}, true},
		{"the relay's list was not read", []cluster.Look{listAt(2, server(2), server(1))}, false},
		{"only a third list has both", []cluster.Look{listAt(1, server(1)), listAt(3, server(3), server(1), server(2))},
			false},
		{"the relay has it failed", []cluster.Look{listAt(1, server(1), server(2, dead)), listAt(2, server(2), server(1))},
			false},
		{"the relay lists its predecessor",
			[]cluster.Look{listAt(1, server(1), server(2, rebuilt)), listAt(2, server(2), server(1))}, false},
		{"it has restarted alone", []cluster.Look{listAt(1, server(1), server(2)), listAt(2, server(2))}, false},
		{"a stranger has its address", []cluster.Look{listAt(1, server(1), server(2)),
			listAt(2, server(2, rebuilt), server(1))}, false},
	} {
		if got := surveyOf(cluster.LAN, c.looks).statusSeenBy(new(server(1)),
			new(server(2))); (got == cluster.StatusAlive) != c.probes {
			t.Errorf("%s: the standing is %s", c.name, got)
		}
	}
}

func TestOtherAddressesOnTheWANAreNoFinding(t *testing.T) {
	var members []cluster.Member
	var answers []cluster.ServerAnswer
	for n := range byte(2) {
		members = append(members, server(int(n+1), func(m *cluster.Member) {
			m.Name, m.Addr = fmt.Sprint(m.Name, ".dc1"), netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, n}), 8302)
		}))
		answers = append(answers, cluster.ServerAnswer{Server: members[n], Outcome: cluster.RPCAnswered,
			Raft: *raft(1, 1, 2)})
	}
	s := surveyOf(cluster.WAN, []cluster.Look{{Addr: members[0].Addr, Members: members}}, answers...)
	want(t, s.checkPools(time.Time{}, withoutCommit), "")
	if peers, known := s.raftPeers(s.pools.List[0], "dc1"); known {
		t.Errorf("the peers are said to be %v", peers)
	}

	for i := range s.pools.List[0].Answers {
		s.pools.List[0].Answers[i].Raft = *raft(0, 1, 2)
	}
	want(t, s.checkPools(time.Time{}, withoutCommit), "no_leader:error")
}
