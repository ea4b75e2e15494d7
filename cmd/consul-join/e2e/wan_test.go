package e2e

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestWANWithBothDatacentersInTheList(t *testing.T) {
	t.Parallel()
	home := consultest.NewCluster(t, 2, config{})
	remote := consultest.NewUnstarted(t, config{Datacenter: "dc2", BootstrapExpect: 1})
	home[0].WaitWANAlive(2)
	args := []string{"--wan", wanTarget(home[0]), wanTarget(home[1]), wanTarget(remote)}

	check(t, home[0], args...).exits(1, "not_joined").finds(home[1].WANAddr(), "self").finds(remote.WANAddr(), "unreachable")
	remote.Start()
	check(t, home[0], args...).exits(1, "join_needed")
	if got := ensure(t, home[0], args...).joins(); got.report.Pool != "wan" {
		t.Errorf("want pool wan from %s", got.result)
	}
	for _, server := range append(home, remote) {
		server.WaitWANAlive(3)
		check(t, server, args...).isJoined()
	}
	ensure(t, home[0], args...).isJoined()
	wantJoins(t, home[0], 1)
	wantOnePool(t, home...)
	wantOnePool(t, remote)
}

func TestFourDatacentersAreFederatedTwoAndTwo(t *testing.T) {
	t.Parallel()
	var servers []*agent
	args := []string{"--wan"}
	for _, dc := range []string{"dc1", "dc2", "dc3", "dc4"} {
		server := consultest.New(t, config{Datacenter: dc, BootstrapExpect: 1})
		servers, args = append(servers, server), append(args, wanTarget(server))
	}
	servers[0].JoinWAN(servers[1])
	servers[2].JoinWAN(servers[3])

	for _, server := range servers {
		server.WaitWANAlive(2)
		check(t, server, args...).exits(1, "join_needed")
	}
	ensure(t, servers[0], args...).joins()
	wantJoins(t, servers[0], 1)
	for _, server := range servers {
		server.WaitWANAlive(4)
		check(t, server, args...).isJoined()
	}
}

func TestWANJoinsEveryIsland(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	server := func(dc string) *agent {
		return consultest.New(t, config{Datacenter: dc, BootstrapExpect: 1, GossipKey: key})
	}
	home, east, west := server("home"), server("east"), server("west")
	ensure(t, home, "-wan", wanTarget(east), wanTarget(west)).joins()
	wantJoins(t, home, 2)
	east.WaitWANAlive(3)
}

func TestWANOnAClientIsRefusedBeforeAnyDial(t *testing.T) {
	t.Parallel()
	client, target := newClient(t), netfault.Stall(t, consultest.NewAddr(t))
	ensure(t, client, "--wan", target.Addr().String()).exits(78, "wan_unavailable").atOnce().says("--wan", "server")
	wantJoins(t, client, 0)
	if target.Conns() != 0 {
		t.Errorf("the target was dialled %d times", target.Conns())
	}
}
