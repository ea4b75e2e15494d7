package e2e

import (
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestTwoWorkingClustersAreNeverMerged(t *testing.T) {
	t.Parallel()
	blue := consultest.NewCluster(t, 3, config{Name: "blue"})
	green := consultest.NewCluster(t, 3, config{Name: "green"})
	client := blue.NewClient(config{})
	putData(t, blue[0], "blue")
	putData(t, green[0], "green")

	for _, member := range []*agent{blue[0], client} {
		check(t, member, green.Targets()...).exits(78, "would_merge").says("--allow-merge")
		got := ensure(t, member, green.Targets()...).exits(78, "would_merge").atOnce().says("--allow-merge")
		for _, server := range green {
			got.finds(server.LANAddr(), "refused").blames(server.LANAddr(), "would_merge")
		}
		ensure(t, member, green[1].Target()).exits(78, "would_merge").atOnce()
		// With its own servers in the list too, there is nothing to do.
		ensure(t, member, with(green.Targets(), blue.Targets()...)...).isJoined()
		wantJoins(t, member, 0)
	}
	wantOnePool(t, append(blue, client)...)
	wantOnePool(t, green...)
	wantData(t, "blue", blue...)
	wantData(t, "green", green...)
}

func TestWorkingClustersClientIsPointedAtAnotherCluster(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	otherServer, otherClient := newPair(t, config{})
	keepPools(t, server, client, otherServer, otherClient)

	for _, target := range []string{otherServer.Target(), otherClient.Target(), newBalancer(t, 0, otherServer).Addr().String()} {
		ensure(t, client, target).exits(78, "would_merge").atOnce().says("--allow-merge")
	}
	ensure(t, server, otherServer.Target()).exits(78, "would_merge").atOnce()
	wantJoins(t, client, 0)
	wantJoins(t, server, 0)
}

func TestClusterThatLostItsQuorumIsStillNotMerged(t *testing.T) {
	t.Parallel()
	cluster := consultest.NewCluster(t, 3, config{})
	client, other := cluster.NewClient(config{}), newServer(t, config{})
	cluster[1].Kill()
	cluster[2].Kill()
	client.WaitAlive(2)
	consultest.Eventually(t, func() error {
		if cluster[0].Leader() != "" {
			return errors.New("there is still a leader")
		}
		return nil
	})

	ensure(t, client, other.Target()).exits(78, "would_merge")
	wantJoins(t, client, 0)
	wantOnePool(t, other)
}

func TestNothingIsJoinedWhileTheStatusAPIFails(t *testing.T) {
	t.Parallel()
	_, client := newPair(t, config{})
	other := newServer(t, config{})
	front := netfault.HTTPProxy(t, netip.AddrPort{}, client.HTTPAddr())
	front.Override("/v1/status/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	finish(t, clitest.Start(t, "ensure", "--json", "--retry-max", "1", "--http-addr", front.URL(), other.Target())).exits(1, "unsure")
	wantJoins(t, client, 0)
}

func TestAllowMergeJoinsAnotherCluster(t *testing.T) {
	t.Parallel()
	_, client := newPair(t, config{})
	other := newServer(t, config{})

	check(t, client, "--allow-merge", other.Target()).exits(1, "join_needed")
	wantJoins(t, client, 0)
	ensure(t, client, "--allow-merge", other.Target()).joins()
	wantJoins(t, client, 1)
	other.WaitStatus(client.Name(), consultest.Alive)
}

func TestNewServersBesideSlowOldOnesNeverBootstrap(t *testing.T) {
	t.Parallel()
	const bootstrapped = "attempting bootstrap"
	old := consultest.NewCluster(t, 3, config{Name: "old"})
	putData(t, old[0], "old")
	if !slices.ContainsFunc(old, func(a *agent) bool { return strings.Contains(a.Log(), bootstrapped) }) {
		t.Fatalf("this Consul does not log %q, so the test would prove nothing", bootstrapped)
	}
	var fresh consultest.TestCluster
	for range 3 {
		fresh = append(fresh, consultest.New(t, config{BootstrapExpect: 3}))
	}
	targets := fresh.Targets()
	for _, server := range old {
		targets = append(targets, newBalancer(t, 500*time.Millisecond, server).Addr().String())
	}

	var runs []*clitest.Process
	for _, server := range fresh {
		runs = append(runs, start(t, "ensure", server, targets...))
	}
	for _, running := range runs {
		finish(t, running).exits(0, "joined")
	}
	all := slices.Concat(old, fresh)
	wantOnePool(t, all...)
	wantData(t, "old", all...)
	for _, server := range fresh {
		if strings.Contains(server.Log(), bootstrapped) {
			t.Errorf("%s founded a second cluster", server.Name())
		}
	}
}
