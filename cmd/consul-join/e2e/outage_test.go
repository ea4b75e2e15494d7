package e2e

import (
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestOnlyServerIsKilledAndMarkedFailed(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	check(t, client, server.Target()).isJoined()
	server.Kill()
	client.WaitStatus(server.Name(), consultest.Failed)
	check(t, client, server.Target()).exits(1, "not_joined").finds(server.LANAddr(), "unreachable")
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
