package evidence

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

type (
	agent   = consultest.TestAgent
	cluster = consultest.TestCluster
	config  = consultest.Config
)

// loudGossip repeats news more often. Dead members use up some of the default four
// sends, and an agent that is missed then waits 30 s for an exchange of state.
const loudGossip = `gossip_lan { retransmit_mult = 20 }` + "\n"

// noProbes keeps an agent from noticing a failure while a test lasts.
const noProbes = `gossip_lan { probe_interval = "10m" }` + "\n"

// newServer starts a working cluster of one.
func newServer(t *testing.T, cfg config) *agent {
	t.Helper()
	return consultest.NewCluster(t, 1, cfg)[0]
}

// newPair starts a working cluster of one server and one client.
func newPair(t *testing.T, cfg config) (server, client *agent) {
	t.Helper()
	server = newServer(t, cfg)
	return server, newMember(t, server, cfg)
}

// newMember starts a client of the server, and waits until all know that it is one.
func newMember(t *testing.T, server *agent, cfg config) *agent {
	t.Helper()
	client := cluster{server}.NewClient(cfg)
	consultest.Eventually(t, func() error {
		checks, _, err := server.API().Health().Node(client.Name(), nil)
		if err == nil && len(checks) == 0 {
			err = fmt.Errorf("%s is not in the catalog", client.Name())
		}
		return err
	})
	return client
}

// newServers starts n servers that have joined nothing.
func newServers(t *testing.T, n, expect int, cfg config) (servers cluster) {
	t.Helper()
	cfg.BootstrapExpect = expect
	for range n {
		servers = append(servers, consultest.NewUnstarted(t, cfg))
	}
	consultest.Boot(t, servers...)
	return servers
}

// newOrphans starts n clients whose server has died. Each is alone in its pool,
// but for the other orphans.
func newOrphans(t *testing.T, n int, cfg config) (orphans []*agent) {
	t.Helper()
	server := newServer(t, cfg)
	for range n {
		orphans = append(orphans, newMember(t, server, cfg))
	}
	outlive(orphans, server)
	return orphans
}

// outlive kills the dead, and waits until the living have noticed.
func outlive(living []*agent, dead ...*agent) {
	for _, a := range dead {
		a.Kill()
	}
	for _, a := range living {
		for _, other := range dead {
			a.WaitStatus(other.Name(), consultest.Failed)
		}
	}
}

// loseQuorum kills all of the servers but the first, which it returns.
func loseQuorum(t *testing.T, servers cluster) *agent {
	t.Helper()
	outlive(servers[:1], servers[1:]...)
	servers[0].WaitLeaderless()
	return servers[0]
}

// gossipStat is one of the agent's figures on its LAN pool.
func gossipStat(t *testing.T, a *agent, name string) string {
	t.Helper()
	self, err := a.API().Agent().Self()
	if err != nil {
		t.Fatal(err)
	}
	stats, _ := self["Stats"]["serf_lan"].(map[string]any)
	value, found := stats[name].(string)
	if !found {
		t.Fatalf("no %s in %v", name, stats)
	}
	return value
}

// waitForSilence waits until the agents have passed on the news of their joins,
// which would otherwise introduce them to a server that is rebuilt.
func waitForSilence(t *testing.T, agents ...*agent) {
	t.Helper()
	for _, a := range agents {
		consultest.Eventually(t, func() error {
			if queued := gossipStat(t, a, "intent_queue"); queued != "0" {
				return fmt.Errorf("%s has %s intents still to send", a.Name(), queued)
			}
			return nil
		})
	}
}

// lists says whether the observer has the agent alive, at its present address.
func lists(observer, a *agent) bool {
	return slices.Contains(observer.Members(), consultest.Member{Name: a.Name(), Addr: a.LANAddr(), Status: consultest.Alive})
}

func logged(a *agent, text string) int { return strings.Count(a.Log(), text) }

// neverJoins fails the test if the agent has been asked to join by its end.
func neverJoins(t *testing.T, a *agent) {
	t.Helper()
	t.Cleanup(func() { consultest.WantJoins(t, a, 0) })
}

// wantOneRaft waits until the servers are each other's peers, under one leader.
func wantOneRaft(t *testing.T, servers cluster) {
	t.Helper()
	for _, server := range servers {
		consultest.Eventually(t, func() error {
			peers, err := server.API().Status().Peers()
			leader, first := server.Leader(), servers[0].Leader()
			if err == nil && (leader == "" || leader != first || len(peers) != len(servers)) {
				err = fmt.Errorf("%s has peers %v and leader %q, and %s has leader %q", server.Name(), peers, leader, servers[0].Name(), first)
			}
			return err
		})
	}
}

// untilItHolds repeats a scene whose premise chance can undo, as when Consul's
// own exchange of state, every 30 s, mends a pool before the command has run.
func untilItHolds(t *testing.T, scene func() error) {
	t.Helper()
	var err error
	for range 6 {
		if err = scene(); err == nil {
			return
		}
		t.Logf("once more: %v", err)
	}
	t.Fatal(err)
}
