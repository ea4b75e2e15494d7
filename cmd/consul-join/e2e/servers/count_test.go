//go:build unix

package servers

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestServersThatLookWellAndDoNotCount(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := lockedDown(promoteSoon + keepTheDead)
	servers := newCluster(t, 3, cfg)
	client := servers.NewClient(cfg)
	operator := "--token=" + client.NewToken(`operator = "read" agent_prefix "" { policy = "read" }`)

	// Each step begins once all three count.
	step := func(name string, test func(t *testing.T, leader, asker, other *agent)) {
		for _, server := range servers {
			wait(t, server, "--safe-to-stop", "--caught-up", "--voters=3").WantCode(0)
		}
		leader, followers := roles(servers)
		if !t.Run(name, func(t *testing.T) { test(t, leader, followers[0], followers[1]) }) {
			t.FailNow()
		}
	}

	step("a client counts only with a token", func(t *testing.T, _, _, _ *agent) {
		wait(t, client, "--voters=3", operator).WantCode(0)
		wait(t, client, "--voters=3").WantCode(77).WantOutput(`operator = "read"`)
		wait(t, client, "--caught-up").WantCode(64).WantOutput("client")
	})

	step("stopped", func(t *testing.T, leader, asker, other *agent) {
		wait(t, other, "--safe-to-stop", "--", "echo", "stop now").WantCode(0).WantOutput("stop now")
		other.Kill()
		wait(t, asker, "--safe-to-stop", "--timeout=3s", "--", "echo", "stop now").
			WantCode(1).WantOutput("a quorum takes 2 of 3 voters, and 1 other is healthy", other.Name()).WantNoOutput("stop now")
		refused(t, leader, "--safe-to-stop", other.Name())
		wait(t, asker, "--caught-up", "--voters=2").WantCode(0)
		wait(t, client, "--safe-to-stop").WantCode(0)
		// This also moves the client off that server, through which the next step would find no leader.
		wait(t, client, "--voters=2", operator).WantCode(0)

		second := command(asker.Agent, "wait", "--safe-to-stop").Start(t)
		consultest.PutData(t, leader, "missed")
		other.Start()
		second.Wait().WantCode(0)
		own, err := other.API().Agent().Self()
		if err != nil || own["Stats"]["raft"].(map[string]any)["last_contact"] == "never" {
			t.Errorf("released before %s had heard from the leader (%v)", other.Name(), err)
		}
	})

	step("without power", func(t *testing.T, leader, asker, other *agent) {
		netns.Drop(t, netns.OnTheWay, "ip daddr %s tcp dport %d", other.IP(), other.RPCAddr().Port())
		refused(t, leader, "--safe-to-stop", other.Name()+" does not answer")
		refused(t, asker, "--voters=3", other.Name()+" does not answer")
		wait(t, client, "--voters=3", operator, "--timeout=4s").WantCode(1).WantOutput("2 of 3 voters")
		wait(t, asker, "--caught-up").WantCode(0)
	})

	step("behind a NAT that does not turn back", func(t *testing.T, leader, _, _ *agent) {
		netns.Drop(t, netns.OnTheWay, "ip saddr 127.0.0.1 ip daddr %s tcp dport %d", leader.IP(), leader.RPCAddr().Port())
		wait(t, leader, "--safe-to-stop", "--caught-up").WantCode(0)
	})

	step("frozen", func(t *testing.T, _, asker, other *agent) {
		other.Freeze()
		defer other.Thaw()
		refused(t, asker, "--safe-to-stop", other.Name()+" does not answer")
	})

	step("cut off from the leader", func(t *testing.T, leader, asker, other *agent) {
		cutRaft(t, other, leader, asker)
		refused(t, asker, "--safe-to-stop", other.Name()+" does not hear from the leader")
		refused(t, other, "--caught-up", other.Name()+" does not hear from the leader")
		// It is the one that may be restarted, even once it has missed a write.
		consultest.PutData(t, leader, "missed again")
		wait(t, other, "--safe-to-stop").WantCode(0).WantOutput("every other Raft peer")
	})

	step("in touch, but behind", func(t *testing.T, leader, asker, other *agent) {
		// Heartbeats have a connection of their own, and are small.
		netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s tcp dport %d meta length > 4000",
			leader.IP(), other.IP(), other.RPCAddr().Port())
		consultest.PutData(t, leader, strings.Repeat("large ", 10000))
		refused(t, asker, "--safe-to-stop", other.Name()+" is behind the leader's log")
		refused(t, other, "--caught-up", other.Name()+" is behind the leader's log")
	})

	step("no leader", func(t *testing.T, leader, asker, other *agent) {
		leader.Kill()
		other.Kill()
		refused(t, asker, "--safe-to-stop", "there is no leader", leader.Name(), other.Name())
		wait(t, client, "--safe-to-stop").WantCode(0)
	})
}

func TestAServerThatDoesNotVoteYet(t *testing.T) {
	t.Parallel()
	cfg := lockedDown(`server_stabilization_time = "1h"`)
	servers := newCluster(t, 2, cfg)
	newcomer := newServer(t, cfg)
	refused(t, newcomer, "--safe-to-stop", "there is no leader")
	newcomer.Join(servers[0])
	refused(t, servers[0], "--safe-to-stop",
		"2 of 2 voters, and 1 other is healthy; "+newcomer.Name()+" does not vote yet")
	refused(t, newcomer, "--caught-up", newcomer.Name()+" does not vote yet")
	refused(t, newcomer, "--voters=3", "2 of 3 voters")
	wait(t, newcomer, "--safe-to-stop").WantCode(0)
}

func TestWithoutTheCertificateOrTheToken(t *testing.T) {
	t.Parallel()
	server := newCluster(t, 2, lockedDown(""))[0]
	wait(t, server, "--safe-to-stop", "--timeout=3s").WantCode(1).WantOutput("needs three voters")

	bare := func(args ...string) clitest.Result {
		return clitest.Run(t, append([]string{"wait", "--http-addr", server.URL()}, args...)...)
	}
	bare("--safe-to-stop").WantCode(77)
	bare("--without=old").WantCode(77)
	if got := bare("--safe-to-stop", "--token", consultest.RecoveryToken).WantCode(1); got.Elapsed > clitest.Soon {
		t.Errorf("want an end well before the deadline from %s", got)
	} else {
		got.WantOutput("demands TLS", "TLS files")
	}
	// An operator's token still gets the leader's own count.
	bare("--voters=2", "--token", consultest.ManagementToken).WantCode(0)
}

func TestEveryServerAtANewAddress(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon))
	for _, server := range servers {
		server.Move()
	}
	for _, server := range servers {
		server.Start()
		server.Join(servers[0])
	}
	for _, server := range servers {
		wait(t, server, "--caught-up").WantCode(0)
	}
	wait(t, servers[0], "--safe-to-stop").WantCode(0)
}
