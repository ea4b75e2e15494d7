package incidents

import (
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func wait(t *testing.T, a *agent, args ...string) clitest.Result {
	t.Helper()
	return clitest.Run(t, append([]string{"wait", "--http-addr", a.URL()}, args...)...)
}

func voters(t *testing.T, a *agent) (names []string) {
	t.Helper()
	consultest.Eventually(t, func() error {
		raft, err := a.API().Operator().RaftGetConfiguration(nil)
		if err != nil {
			return err
		}
		for _, server := range raft.Servers {
			if server.Voter {
				names = append(names, server.Node)
			}
		}
		return nil
	})
	return names
}

// These are the steps of docs/replacing-servers.md.
func TestARollingReplacement(t *testing.T) {
	t.Parallel()
	// Without the WAN to leave, a replacement fits between two of autopilot's rounds, which are ten seconds apart.
	cfg := config{DefaultGossip: true, Extra: `
		autopilot { server_stabilization_time = "1s" last_contact_threshold = "2s" }
		ports { serf_wan = -1 }`}
	old := consultest.NewCluster(t, 3, cfg)
	consultest.PutData(t, old[0], "kept")

	cfg.Server = true
	var replacements []*agent
	for _, leaving := range old {
		next := consultest.New(t, cfg)
		replacements = append(replacements, next)
		clitest.Run(t, "ensure", "--http-addr", next.URL(), leaving.Target()).WantCode(0)
		wait(t, next, "--voters", "4").WantCode(0).WantOutput("4 of 4 voters")
		if got := voters(t, next); len(got) != 4 || !slices.Contains(got, next.Name()) {
			t.Fatalf("the voters are %v, with %s just added", got, next.Name())
		}
		leaving.Stop()
		wait(t, next, "--voters", "3").WantCode(0)
	}
	consultest.WantData(t, "kept", replacements...)
	consultest.PutData(t, replacements[0], "written")
}

func TestOnlyAliveVotersCount(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	cfg := consultest.Steady(config{ACL: true, Extra: `autopilot { cleanup_dead_servers = false last_contact_threshold = "5s" }`})
	servers := consultest.NewCluster(t, 3, cfg)
	client := servers.NewClient(consultest.Steady(config{ACL: true}))
	operator := writeFile(t, t.TempDir(), "token", client.NewToken(`operator = "read" agent_prefix "" { policy = "read" } node_prefix "" { policy = "read" }`))
	cfg.Server = true
	// The newcomer gossips, and Raft can't reach it to fill its log.
	newcomer := consultest.New(t, cfg)
	netns.Drop(t, netns.OnTheWay, "ip saddr { %s, %s, %s } ip daddr %s tcp dport %d",
		servers[0].IP(), servers[1].IP(), servers[2].IP(), newcomer.IP(), newcomer.RPCAddr().Port())
	newcomer.Join(servers[0])

	wait(t, client, "--token-file", operator, "--leader", "--servers", "4", "--voters", "3").WantCode(0)
	fourth := clitest.Start(t, "wait", "--http-addr", client.URL(), "--token-file", operator, "--voters", "4", "--timeout", "0")
	fourth.WaitOutput("3 of 4 voters; " + newcomer.Name())

	// Each denial moves the client on to its next server, and so to the newcomer, which knows no leader.
	denied := wait(t, client, "--token", consultest.RecoveryToken, "--voters", "1").WantCode(77).WantOutput(`operator = "read"`)
	if denied.Elapsed > clitest.Soon {
		t.Errorf("want an end well before the deadline from %s", denied)
	}

	// The leader's own assessment lags behind a crash.
	leader, follower := servers.LeaderAndFollower()
	follower.Kill()
	wait(t, leader, "--token-file", operator, "--voters", "3", "--timeout", "4s").WantCode(1).WantOutput(follower.Name() + " has stopped")
	// By now it reports the cluster unhealthy, with another status code.
	wait(t, client, "--token-file", operator, "--voters", "2").WantCode(0)
}
