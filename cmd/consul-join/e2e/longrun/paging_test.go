//go:build unix

package longrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func (w *watcher) waitMetric(prefix string, want float64) {
	w.t.Helper()
	w.eventually(func() error {
		if _, page, _ := w.fetch("/metrics"); !strings.Contains(page, "\n"+prefix) {
			return fmt.Errorf("there is no %s", prefix)
		}
		if got := w.metric(prefix); got != want {
			return fmt.Errorf("%s is %v, want %v", prefix, got, want)
		}
		return nil
	})
}

func (w *watcher) wantNoLine(text string) {
	w.t.Helper()
	if strings.Contains(w.log(), text) {
		w.t.Fatalf("it logged %q", text)
	}
}

func followers(servers consultest.TestCluster) consultest.TestCluster {
	leader := servers.Leader()
	return slices.DeleteFunc(slices.Clone(servers), func(s *consultest.TestAgent) bool { return s == leader })
}

// The interval is an hour, so only the agent's local state can tell the watchers of a death.
func TestServersDieOneByOne(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	servers := consultest.NewCluster(t, 3, consultest.Config{})
	client, neighbour := servers.NewClient(consultest.Config{}), servers.NewClient(consultest.Config{})
	args := slices.Concat([]string{"--interval", "1h", "--http-addr", client.URL()}, servers.Targets())
	// The second stays joined throughout, through the neighbour.
	watchers := []*watcher{watch(t, args...), watch(t, append(args, neighbour.Target())...)}
	for _, w := range watchers {
		w.waitMetric("consul_join_failure_tolerance", 1)
	}

	dying := append(followers(servers), servers.Leader())
	for i, code := range []string{"no_redundancy", "quorum_lost", "no_servers"} {
		dying[i].Kill()
		for _, w := range watchers {
			waitText(t, w.log, "level=WARN msg=finding code="+code)
			w.waitMetric(`consul_join_findings{code="`+code, 1)
			w.waitMetric("consul_join_failure_tolerance", 0)
			w.wantNoLine("msg=resolved")
		}
	}
	for _, w := range watchers {
		if _, text, _ := w.fetch("/readyz"); !strings.Contains(text, "no server is alive") {
			t.Errorf("/readyz says %s", text)
		}
	}
	watchers[0].wantReady(false)

	dying[1].Start()
	dying[2].Start()
	for _, w := range watchers {
		waitText(t, w.log, `msg=resolved code=no_servers`)
		w.waitMetric("consul_join_ready", 1)
		w.wantNoLine(`msg=resolved code=no_redundancy`)
	}
}

func TestRoutineEventsAreNotLogged(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	// The election outlasts a request, so that the watchers find no leader.
	cfg := consultest.Config{DefaultGossip: true, Extra: `performance { rpc_hold_timeout = "50ms" }`}
	servers := consultest.NewCluster(t, 3, cfg)
	client, neighbour := servers.NewClient(cfg), servers.NewClient(cfg)
	client.WaitRegistered()
	args := slices.Concat([]string{"--http-addr", client.URL()}, servers.Targets())
	watchers := []*watcher{watch(t, args...), watch(t, append(args, "--ready")...)}
	settle := func() {
		for _, w := range watchers {
			w.waitRounds(2)
			w.waitMetric("consul_join_ready", 1)
		}
	}
	settle()
	before := watchers[0].log() + watchers[1].log()
	leader, follower := servers.LeaderAndFollower()
	for _, agent := range []*consultest.TestAgent{neighbour, follower, leader} {
		agent.Restart()
		agent.Join(client) // it may have died before it wrote down its peers
		agent.WaitLeader()
		settle()
	}
	if watchers[0].log()+watchers[1].log() != before {
		t.Error("the restarts were logged")
	}
	watchers[1].metric(`consul_join_rounds_total{reason="not_ready"}`) // fails if the election went unseen
}

func TestALostDatacenterIsLogged(t *testing.T) {
	t.Parallel()
	east, west := newServer(t, consultest.Config{Datacenter: "east"}), newServer(t, consultest.Config{Datacenter: "west"})
	east.JoinWAN(west)
	w := watch(t, "--interval", "1h", "--http-addr", east.URL(), east.Target())
	w.waitMetric("consul_join_ready", 1)
	west.Kill()
	waitText(t, w.log, "no request can reach west")
	west.Start()
	west.JoinWAN(east)
	waitText(t, w.log, "msg=resolved")
}

func TestAnAgentThatIsJoinedByAnotherIsReadyWithoutABackoff(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, consultest.Config{}), newClient(t)
	// A refusal for good has the longest backoff at once.
	stranger := consultest.New(t, consultest.Config{Datacenter: "dc2"})
	w := watch(t, "--backoff-max", "1h", "--require", "server", "--http-addr", client.URL(), stranger.Target())
	w.waitMetric(`consul_join_rounds_total{reason="wrong_datacenter"}`, 1)
	server.Join(client)
	w.waitReady()
}
