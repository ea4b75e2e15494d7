package e2e

import (
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestOnlyServerIsKilledAndMarkedFailed(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	check(t, client, server.Target()).isJoined()
	server.Kill()
	client.WaitStatus(server.Name(), consultest.Failed)
	check(t, client, server.Target()).exits(1, "not_joined").finds(server.LANAddr(), "unreachable")
}

func TestEveryServerIsReplacedUnderTheSameName(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	old := consultest.NewCluster(t, 3, config{Name: "old"})
	client, dns := old.NewClient(config{}), dnstest.New(t)
	dns.SetAddrs(serversName, old.IPs()...)
	args := []string{"--dns-server", dns.Addr().String(), serversName}
	check(t, client, args...).isJoined()

	for _, server := range old {
		server.Kill()
	}
	replacements := consultest.NewCluster(t, 3, config{Name: "new"})
	putData(t, replacements[0], "new")
	dns.SetAddrs(serversName, replacements.IPs()...)
	client.WaitAlive(1)

	check(t, client, args...).exits(1, "join_needed")
	ensure(t, client, args...).joins()
	wantJoins(t, client, 1)
	wantOnePool(t, append(replacements, client)...)
	wantData(t, "new", client)
}

func TestFourServersExpectingThreeAreSplitTwoAndTwo(t *testing.T) {
	t.Parallel()
	var servers consultest.TestCluster
	for range 4 {
		servers = append(servers, consultest.New(t, config{BootstrapExpect: 3}))
	}
	servers[0].Join(servers[1])
	servers[2].Join(servers[3])

	for _, server := range servers {
		server.WaitAlive(2)
		check(t, server, servers.Targets()...).exits(1, "join_needed")
	}
	ensure(t, servers[0], servers.Targets()...).joins()
	wantJoins(t, servers[0], 1)
	wantOnePool(t, servers...)
	for _, server := range servers {
		server.WaitLeader()
		check(t, server, servers.Targets()...).isJoined()
	}
}

func TestJoinedWithNoLeader(t *testing.T) {
	t.Parallel()
	server, client := consultest.New(t, config{BootstrapExpect: 3}), newClient(t)
	ensure(t, client, server.Target()).joins().warns("leader")
	ensure(t, client, server.Target()).isJoined().atOnce().warns("leader")
	wantJoins(t, client, 1)
}

func TestTargetsNameOnlyAFailedMemberOfAWorkingCluster(t *testing.T) {
	t.Parallel()
	cluster := consultest.NewCluster(t, 1, config{})
	client, gone := cluster.NewClient(config{}), cluster.NewClient(config{})
	client.WaitStatus(gone.Name(), consultest.Alive)
	gone.Kill()
	client.WaitStatus(gone.Name(), consultest.Failed)

	check(t, client, gone.Target()).isJoined().warns("failed")
	check(t, client, consultest.NewAddr(t).String()).exits(1, "not_joined").says("stale")
}

func TestAgentIsDown(t *testing.T) {
	t.Parallel()
	down, target := consultest.NewUnstarted(t, config{}), consultest.NewAddr(t).String()
	check(t, down, "--timeout", "90s", target).exits(69, "agent_unreachable").atOnce().says(down.HTTPAddr().String())
	ensure(t, down, "--timeout", "2s", target).exits(69, "agent_unreachable").triedFor(2 * time.Second)
	clitest.Run(t, "check", "--healthcheck", "--http-addr", down.URL(), target).WantCode(1)
}

func TestAgentIsFrozen(t *testing.T) {
	t.Parallel()
	client, target := newClient(t), consultest.NewAddr(t).String()
	client.Freeze()
	// One read may take 10 s, so only --timeout can end these any sooner.
	check(t, client, "--timeout", "1s", target).exits(69, "agent_unreachable").within(9 * time.Second)
	ensure(t, client, "--timeout", "1s", target).exits(69, "agent_unreachable").within(9 * time.Second)
}
