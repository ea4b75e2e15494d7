package incidents

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// listenAsSystemd gives the variable that leads to a notification socket, and whether READY has come.
func listenAsSystemd(t *testing.T) (variable string, ready *atomic.Bool) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "notify")
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path})
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	ready = new(atomic.Bool)
	go func() {
		for message := make([]byte, 4096); ; {
			n, err := conn.Read(message)
			if err != nil {
				return
			}
			ready.CompareAndSwap(false, string(message[:n]) == "READY=1")
		}
	}()
	return "NOTIFY_SOCKET=" + path, ready
}

func waitReadyz(t *testing.T, listen fmt.Stringer, code int, text string) {
	t.Helper()
	consultest.Eventually(t, func() error {
		response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + listen.String() + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != code || !strings.Contains(string(body), text) {
			return fmt.Errorf("got %d %s, want %d %s", response.StatusCode, body, code, text)
		}
		return nil
	})
}

func TestReadyWaitsForALeaderAndNeverHoldsUpAJoin(t *testing.T) {
	t.Parallel()
	first, second := consultest.New(t, consultest.Steady(config{BootstrapExpect: 2})), consultest.New(t, consultest.Steady(config{BootstrapExpect: 2}))
	client := consultest.New(t, consultest.Steady(config{}))
	args := func(own ...string) []string { return append(own, "--http-addr", client.URL(), first.Target()) }

	gated := clitest.Start(t, append(args("ensure", "--ready", "--backoff-max", "200ms", "--timeout", "0"), "--", clitest.Binary(t), "version")...)
	first.WaitStatus(client.Name(), consultest.Alive)
	gated.WaitOutput("1 of 2")

	for _, command := range []string{"check", "explain"} {
		got := run(t, command, args("--ready")...).Finds(1, "error awaiting_servers")
		var report struct {
			Joined, Ready bool
			Reason        string
		}
		if err := json.Unmarshal([]byte(got.Result.Stdout), &report); err != nil || !report.Joined || report.Ready || report.Reason != "not_ready" {
			t.Errorf("got %+v from %s", report, got.Result)
		}
	}
	clitest.Run(t, args("ensure", "--ready", "--retry-max", "1")...).WantCode(1).WantOutput("not ready", "1 of 2", "next: start the other servers")
	clitest.Run(t, args("check")...).WantCode(0)

	plain := clitest.Watch(t, args()...)
	plain.WaitMetric("consul_join_joined", 1)
	plain.WaitMetric("consul_join_ready", 0)
	plain.WaitMetric("consul_join_findings", 1)

	listen := consultest.NewAddr(t)
	notify, notified := listenAsSystemd(t)
	watch := clitest.Command{Args: args("watch", "--ready", "--backoff-max", "200ms", "--listen", listen.String()), Env: []string{notify}}.Start(t)
	waitReadyz(t, listen, http.StatusServiceUnavailable, "not_ready")
	watch.WaitOutput(`msg="not ready"`)
	if notified.Load() || gated.Exited() {
		t.Fatalf("without a leader, READY was sent (%t) or the program ran (%t)", notified.Load(), gated.Exited())
	}

	wrapped, wrappersPort := consultest.NewUnstarted(t, consultest.Steady(config{})), consultest.NewAddr(t)
	clitest.Start(t, append([]string{"run", "--ready", "--backoff-max", "200ms", "--listen", wrappersPort.String(), first.Target(), "--"}, wrapped.Command()...)...)
	waitReadyz(t, wrappersPort, http.StatusServiceUnavailable, "not_ready")

	clitest.Run(t, "ensure", "--ready", "--http-addr", second.URL(), first.Target()).WantCode(0)
	gated.Wait().WantCode(0).WantOutput("consul-join ")
	waitReadyz(t, listen, http.StatusOK, "joined")
	waitReadyz(t, wrappersPort, http.StatusOK, "joined")
	plain.WaitMetric("consul_join_ready", 1)
	consultest.Eventually(t, func() error {
		if !notified.Load() {
			return errors.New("no READY")
		}
		return nil
	})
	consultest.WantJoins(t, client, 1)
}

// cutOffFromLeader gives a follower that hears from its leader, and so names it, but can't pass a request on.
func cutOffFromLeader(t *testing.T) (leader, follower *agent) {
	t.Helper()
	netns.Need(t)
	servers := consultest.NewCluster(t, 2, consultest.Steady(config{}))
	leader, follower = servers.LeaderAndFollower()
	follower.WaitRegistered()
	run(t, "check", "--ready", "--http-addr", follower.URL(), leader.Target()).Finds(0)

	netns.Drop(t, netns.OnTheWay, "ip saddr %s ip daddr %s tcp dport %d", follower.IP(), leader.IP(), leader.RPCAddr().Port())
	return leader, follower
}

func TestALeaderThatIsNamedButDoesNotAnswer(t *testing.T) {
	t.Parallel()
	leader, follower := cutOffFromLeader(t)
	run(t, "check", "--http-addr", follower.URL(), leader.Target()).Finds(0)
	run(t, "check", "--ready", "--http-addr", follower.URL(), leader.Target()).Finds(1, "error rpc_unreachable")
	doctor(t, follower).Finds(1, "error rpc_unreachable").Says(leader.RPCAddr().String())
}

// Its write waits for that leader, and holds the lock that its account needs.
func TestAnAgentThatWaitsForALeaderThatIsNamed(t *testing.T) {
	t.Parallel()
	leader, follower := cutOffFromLeader(t)
	go func() { _ = follower.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "web"}) }()
	follower.WaitHoldingBack()

	args := []string{"check", "--json", "--timeout", clitest.Soon.String(), "--http-addr", follower.URL(), leader.Target()}
	joined, ready := clitest.Start(t, args...), clitest.Start(t, append(args, "--ready")...)
	doctor(t, follower).Finds(1, "error rpc_unreachable").Says(leader.RPCAddr().String())
	decode(t, joined.Wait()).Finds(0)
	decode(t, ready.Wait()).Finds(1, "error rpc_unreachable")
}

func TestExplainHasSomethingToDoUnderAWarning(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{DefaultGossip: true})
	client := newClient(t, server, config{DefaultGossip: true})
	explain := []string{"explain", "--http-addr", client.URL(), server.Target()}
	clitest.Run(t, explain...).WantCode(0).WantOutput("next: nothing to do")
	clitest.Run(t, append(explain, "file="+filepath.Join(t.TempDir(), "absent"))...).WantCode(0).WantOutput("warning:", "doctor").WantNoOutput("nothing to do")
}
