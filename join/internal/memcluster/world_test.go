package memcluster_test

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/round"
)

func TestEnsureJoinsAClientByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		servers := world.AddCluster(3, memcluster.Config{})
		client := world.Add(memcluster.Config{})
		world.SetName("consul.test", memcluster.Record{IPs: memcluster.IPs(servers[1:]...), Delay: time.Second}) // not the leader
		joiner, err := round.New(context.Background(), client.JoinConfig("consul.test:8301"))
		if err != nil {
			t.Fatal(err)
		}

		report := joiner.Ensure(t.Context())
		// The name takes 1 s, and the news 200 ms more to reach the leader, who is asked at growing intervals.
		if !report.Confirmed || !report.Changed || report.Rounds != 1 || report.ElapsedSeconds < 1.2 || report.ElapsedSeconds > 1.3 {
			t.Errorf("got %+v, want a confirmed join once the leader has heard", report)
		}
		if state := client.State(cluster.LAN); len(state.Alive) != 3 || state.Leader != servers[0] {
			t.Errorf("got %+v, want three servers led by the first", state)
		}
		if counts := client.Counts(); counts.Joins != 1 || counts.Reads == 0 || counts.OpenLinks != 0 || world.Lookups("consul.test") != 1 {
			t.Errorf("got %+v and %d look-ups", counts, world.Lookups("consul.test"))
		}
	})
}

func TestPartitionMovesTheLeaderAndHeals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		servers := world.AddCluster(3, memcluster.Config{})
		want := func(after time.Duration, server *memcluster.Agent, alive int, leader *memcluster.Agent) {
			t.Helper()
			time.Sleep(after)
			if state := server.State(cluster.LAN); len(state.Alive) != alive || state.Leader != leader {
				t.Fatalf("%s has %+v, want %d others and leader %v", server, state, alive, leader)
			}
		}
		world.Partition(servers[0])
		want(time.Second, servers[1], 2, nil)
		want(time.Second, servers[1], 2, servers[1])
		want(4*time.Second, servers[1], 1, servers[1])
		want(0, servers[0], 0, nil)
		world.Heal()
		want(29*time.Second, servers[0], 0, nil)
		want(2*time.Second, servers[0], 2, servers[1])
	})
}

func TestAnAbandonedJoinStillHappens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		first, second := world.Add(memcluster.Config{}), world.Add(memcluster.Config{})
		dead := netip.MustParseAddrPort("192.0.2.1:8301")
		world.Silence(dead)
		for _, addr := range []netip.AddrPort{dead, second.LANAddr()} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := first.Join(ctx, cluster.LAN, addr); err == nil {
				t.Errorf("the join of %s did not wait", addr)
			}
			cancel()
		}
		time.Sleep(8 * time.Second)
		if alive := first.State(cluster.LAN).Alive; len(alive) != 1 {
			t.Errorf("after 10 s the agent knows %v, want %s", alive, second)
		}
	})
}
