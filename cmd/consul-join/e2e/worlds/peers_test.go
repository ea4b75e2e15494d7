package worlds

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// waitVoters waits until these servers, and no others, are the voters of the first one's cluster.
func (s *site) waitVoters(servers ...*agent) {
	s.t.Helper()
	consultest.Eventually(s.t, func() error {
		raft, err := servers[0].API().Operator().RaftGetConfiguration(nil)
		if err != nil {
			return err
		}
		var got, want []string
		for _, peer := range raft.Servers {
			got = append(got, fmt.Sprint(peer.ID, " ", peer.Voter))
		}
		for _, server := range servers {
			want = append(want, fmt.Sprint(server.NodeID(), " ", true))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the peers and their votes are %q, want %q", got, want)
		}
		return nil
	})
}

// For 30 s gossip still has the old server's tags, which the client takes along to the new cluster.
func TestAnOldServerIsBackJustAfterItsClientHasMovedOn(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		client := s.client("client", a)
		s.waitSaved(a...)
		outlive([]*agent{client}, a...)
		s.ensure(client, b.Targets()...).is(0, "joined")

		s.t.Log("through its snapshot")
		s.launch("run", a[0], b.Targets()...).wantRefused("would_merge")
		s.launch("run", a[0], a.Targets()...).wantRefused("would_merge")
		s.vetAlone(a[0]).finds(78, "error would_merge")

		s.t.Log("through its retry_join")
		a[0].ForgetMembers()
		s.pointAt(a[0], client.Target())
		s.launch("run", a[0]).wantRefused("would_merge")
		s.wantWhole(b, client)
	})
}

// In each of these, Consul's join would succeed, and nothing says who leads the new cluster.
func TestAnOldServerIsBackWhileTheNewClusterShowsNoLeader(t *testing.T) {
	t.Parallel()
	story := func(name string, ofNew func(*config), mishap func(s *site, b cluster)) {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(s *site) {
				s.cfg.CA = consultest.NewCA()
				a := s.cluster("a", 1)
				b := s.found("b", s.started("b1", expecting(2), ofNew), s.started("b2", expecting(2), ofNew))
				client := s.client("client", a)
				s.waitSaved(a...)
				outlive([]*agent{client}, a...)
				client.Join(b[0])
				b[1].WaitStatus("client", consultest.Alive)
				mishap(s, b)

				s.vetAlone(a[0]).finds(78, "error would_merge")
				s.launch("run", a[0], b.Targets()...).wantRefused("would_merge")
			})
		})
	}
	alike, otherCA := func(*config) {}, consultest.NewCA()
	story("it has lost its quorum", alike, func(_ *site, b cluster) {
		outlive(b[:1], b[1])
		b[0].WaitLeaderless()
	})
	story("it has another CA", func(c *config) { c.CA = otherCA }, func(*site, cluster) {})
	story("its RPC port is closed to the old server", alike, func(s *site, b cluster) {
		netns.Drop(s.t, netns.OnTheWay, "ip saddr != { %[1]s, %[2]s } ip daddr { %[1]s, %[2]s } tcp dport %[3]d",
			b[0].IP(), b[1].IP(), b[0].RPCAddr().Port())
	})
}

// Both clusters come from one template, so they have the same names, and here the same addresses too.
func TestOldServersAreBackAfterNewOnesHaveTakenTheirPlaces(t *testing.T) {
	inWorld(t, func(s *site) {
		old := s.cluster("consul", 3)
		client := s.client("client", old)
		s.cutPower(old...)
		outlive([]*agent{client}, old...)
		var fresh cluster
		for _, server := range old {
			fresh = append(fresh, s.started(server.Name(), expecting(3), atIPOf(server)))
			server.Move()
		}
		s.found("new", fresh...)
		client.Join(fresh[0])

		fresh[2].Kill() // so that its name is no conflict
		s.vetAlone(old[2]).finds(78, "error would_merge")
		s.launch("run", old[2], fresh.Targets()...).wantRefused("would_merge")
		consultest.WantOnePool(s.t, fresh[0], fresh[1], client)
	})
}

func TestAnotherClusterHasTheNodeIDOfAFormerPeer(t *testing.T) {
	inWorld(t, func(s *site) {
		both := s.found("a", s.started("a1", expecting(2)), s.started("x", expecting(2)))
		a, x := both[:1], both[1]
		x.Stop()
		s.waitVoters(a...)
		heir := s.started("b2", expecting(2), func(c *config) { c.NodeID = x.NodeID() })
		b := s.found("b", s.started("b1", expecting(2)), heir)

		s.refused("would_merge", a[0], b.Targets()...)
		a[0].Kill()
		s.pointAt(a[0], b.Targets()...)
		s.startIfClear(a[0], s.preflight(a[0]).finds(78, "error would_merge"))
		s.wantWhole(b)
	})
}

func TestAServerWasOffWhileAllItsPeersWereReplaced(t *testing.T) {
	inWorld(t, func(s *site) {
		s.cfg.Extra += `autopilot { cleanup_dead_servers = false, server_stabilization_time = "100ms" }` + "\n"
		all := s.cluster("a", 3)
		_, off := all.LeaderAndFollower()
		old := slices.DeleteFunc(slices.Clone(all), func(a *agent) bool { return a == off })
		s.waitSaved(off)
		// It stays in gossip until the new servers list it, and hears nothing of them through Raft.
		// The new ones must reach it: a server that asks a silent one for its peers hears no gossip for a minute.
		lift := netns.Drop(s.t, netns.OnTheWay, "ip saddr { %s, %s } ip daddr %s tcp dport %d",
			old[0].IP(), old[1].IP(), off.IP(), off.RPCAddr().Port())
		// A leader that leaves may stay a voter. It takes three new servers to keep the quorum then.
		var fresh cluster
		for _, name := range []string{"new1", "new2", "new3"} {
			server := s.started(name, expecting(3))
			server.Join(old[0])
			s.logs[name] = "a"
			fresh = append(fresh, server)
		}
		consultest.WantOnePool(s.t, slices.Concat(all, fresh)...)
		outlive(fresh, off)
		lift()
		s.waitVoters(slices.Concat(fresh, all)...)
		s.pointAt(off, fresh.Targets()...)
		s.vetAlone(off).finds(0)

		s.t.Log("the leader still has it as a peer")
		old[0].Stop()
		s.waitVoters(append(fresh, old[1], off)...)
		old[1].Stop()
		s.waitVoters(append(fresh, off)...)
		s.vetAlone(off).finds(0)

		s.t.Log("the cluster has removed it, and still lists it as a member")
		s.must(fresh[0].API().Agent().ForceLeave(off.Name()))
		s.waitVoters(fresh...)
		s.vetAlone(off).finds(78, "error would_merge").says("data directory")
		s.wantKeptDown(off, "would_merge")

		s.t.Log("at a target that only the watcher has, it starts and is not joined")
		s.must(os.Remove(filepath.Join(off.ConfigDir(), "30-join.hcl")))
		off.ForgetMembers()
		run := s.launch("run", off, fresh.Targets()...).wantStarted()
		run.WaitOutput("reason=would_merge")
		s.refused("would_merge", off, fresh.Targets()...)
		s.wantWhole(fresh)
		run.crash()

		s.t.Log("the fix works")
		off.Wipe()
		s.launch("run", off, fresh.Targets()...).wantStarted()
		s.wantWhole(append(fresh, off))
	})
}

func TestARemovedServerReturnsWhileOneOfItsPeersRuns(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 3)
		s.cutPower(a[2])
		a[0].WaitStatus("a3", consultest.Failed)
		s.must(a[0].API().Agent().ForceLeave("a3"))
		s.waitVoters(a[:2]...)

		a[2].ForgetMembers() // so that its log is the only evidence
		s.pointAt(a[2], a.Targets()...)
		s.preflight(a[2]).finds(0)
		s.launch("run", a[2]).wantStarted()
		s.wantWhole(a)
	})
}

// The file is sparse, so it costs no disk. No machine could read all of the larger one before the deadline.
func TestTheSizeOfRaftDBDoesNotMatter(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 2), s.cluster("b", 1)
		a[0].ForgetMembers() // so that its log is the only evidence
		store := filepath.Join(a[0].DataDir(), "raft", "raft.db")
		if _, err := os.Stat(store); err != nil {
			s.t.Skip("this Consul keeps its log elsewhere: ", err)
		}
		for _, size := range []int64{2 << 30, 512 << 30} {
			s.must(os.Truncate(store, size))
			s.pointAt(a[0], b.Targets()...)
			s.launch("run", a[0]).wantRefused("would_merge")
			s.pointAt(a[0], a[1].Target())
			s.preflight(a[0]).finds(0).vets(1, 1)
		}
		s.wantWhole(b)
	})
}
