//go:build unix

package servers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/report"
	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
	"github.com/consul-join/consul-join/testutil/rollout"
)

func resultOf(t *testing.T, run clitest.Result) (result report.RestartResult) {
	t.Helper()
	if err := json.Unmarshal([]byte(run.Stdout), &result); err != nil {
		t.Fatalf("%v in %s", err, run)
	}
	return result
}

func TestRestartStopsNothingThatWouldNotComeBack(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon))
	server, token := servers[0], tokenFlag(t, servers[0], restartPolicy)
	shell := hostOf(t, server)
	for hcl, says := range map[string]string{
		`log_levl = "debug"`:          "log_levl",
		`ports { http = `:             "30-new.hcl",
		`datacenter = "dc2"`:          "would start in dc2",
		`client_addr = "10.99.99.99"`: "10.99.99.99",
		fmt.Sprintf("disable_keyring_file = true\nencrypt = %q", consultest.NewGossipKey()): "gossip key",
	} {
		configure(t, server, hcl)
		shell.restart(token).WantCode(78).WantOutput("not restarted", says)
		shell.restart(token, "--config-dir", server.ConfigDir()).WantCode(78).WantOutput(says)
	}
	configure(t, server, "")

	shell.restart().WantCode(77).WantOutput(restartPolicy)
	shell.restart(tokenFlag(t, server, `session_prefix "" { policy = "write" }`)).WantCode(77).WantOutput(restartPolicy)
	shell.restart(token, "--", "no-such-program").WantCode(127)
	failed := resultOf(t, shell.restart(token, "--json", "--", "sh", "-c", "echo its own; exit 42").WantCode(42))
	if failed.Reason != report.CodeProgramFailed || failed.Step != report.StepProgram || !failed.Changed {
		t.Errorf("got %+v", failed)
	}
	idle := shell.start(token, "--", "true")
	idle.WaitOutput("waiting for the old agent to stop")
	idle.Signal(syscall.SIGTERM)
	idle.Wait().WantCode(128 + int(syscall.SIGTERM))

	wantStarts(t, 1, servers...)
	wantNothingLeft(t, server)
}

func TestRestartRefusesAStartThatWouldMergeTwoClusters(t *testing.T) {
	t.Parallel()
	own := consultest.NewCluster(t, 1, consultest.Steady(config{}))[0]
	other := consultest.NewCluster(t, 1, consultest.Steady(config{}))[0]
	configure(t, own, fmt.Sprintf("retry_join = [%q]", other.LANAddr()))
	refused := resultOf(t, hostOf(t, own).restart("--json").WantCode(78))
	if refused.Changed || refused.Findings[0].Code != report.CodeWouldMerge {
		t.Errorf("got %+v", refused)
	}
	wantStarts(t, 1, own)
}

func TestRestartAfterTheFilesHaveChanged(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon))
	token := tokenFlag(t, servers[0], restartPolicy)

	// The keyring in the data directory overrides encrypt, so this keeps nobody out.
	configure(t, servers[0], fmt.Sprintf("encrypt = %q", consultest.NewGossipKey()))
	hostOf(t, servers[0]).restart("--lock=false").WantCode(0)
	wantStarts(t, 2, servers[0])

	// The test's own client can't follow these two changes, so the program does not wait for the API.
	restartUnseen := func(a *agent) host {
		return host{t, rollout.HostEnvWith(t, a.Agent, func(string) error {
			a.Kill()
			a.StartInBackground()
			return nil
		})}
	}
	writeNewRecoveryToken(t, servers[1])
	restartUnseen(servers[1]).restart(token).WantCode(0).WantOutput("told to reload")

	for _, port := range []int{18599, 18598} {
		configure(t, servers[2], fmt.Sprintf("ports { http = %d }", port))
		shell := restartUnseen(servers[2])
		if port == 18598 {
			shell.env = append(shell.env, "CONSUL_HTTP_ADDR=", "CONSUL_JOIN_CONFIG_DIR="+servers[2].ConfigDir())
		}
		before := starts(servers[2])
		shell.restart(token).WantCode(0).WantOutput("has caught up")
		consultest.WaitCount(t, "starts", func() int { return starts(servers[2]) }, before+1)
	}
	wantNothingLeft(t, servers[0])
}

func TestRestartHandsLeadershipOverWhereItCan(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon))
	onlyTheLock := tokenFlag(t, servers[0], strings.TrimSuffix(restartPolicy, `operator = "write"`))
	hostOf(t, servers.Leader()).restart(onlyTheLock).WantCode(0).WantOutput("warning:", "writes stop for some seconds")

	consultest.NeedVersion(t, 1, 15)
	leader, wasLeading := servers.Leader(), true
	shell := host{t, rollout.HostEnvWith(t, leader.Agent, func(string) error {
		wasLeading = leader.Leader() == leader.RPCAddr().String()
		return leader.Agent.Restart(t.Context())
	})}
	result := resultOf(t, shell.restart(tokenFlag(t, leader, restartPolicy), "--json").WantCode(0))
	if wasLeading || !result.LeadershipTransferred || len(result.Warnings) > 0 {
		t.Errorf("it led when it was stopped: %v; got %+v", wasLeading, result)
	}
}

func TestTheLeaderLetsTheOthersGoFirst(t *testing.T) {
	t.Parallel()
	leader, followers := roles(newCluster(t, 3, consultest.Steady(config{ACL: true})))
	followers[0].WaitRegistered() // a session needs its node in the catalog
	session := followers[0].API().Session()
	waiter, _, err := session.CreateNoChecks(&api.SessionEntry{Name: "consul-join restart"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	last := hostOf(t, leader).start()
	last.WaitOutput("lets the others go first")
	hostOf(t, followers[1]).restart().WantCode(0)
	time.Sleep(3 * time.Second) // beyond the head start that it gives in any case
	wantStarts(t, 1, leader)
	if _, err := session.Destroy(waiter, nil); err != nil {
		t.Fatal(err)
	}
	last.Wait().WantCode(0)
}

func TestNoOtherServerGoesWhileOneStaysDown(t *testing.T) {
	t.Parallel()
	cfg := lockedDown(promoteSoon)
	cfg.DefaultGossip = false
	servers := newCluster(t, 3, cfg)
	token := tokenFlag(t, servers[0], restartPolicy)
	leader, followers := roles(servers)
	lost, next := followers[0], followers[1]

	first := hostOf(t, lost).start(token, "--", "systemctl", "stop", "consul")
	first.WaitOutput("waiting for a new agent process to answer: ")
	second := hostOf(t, next).start(token)
	untilRemoved(t, servers)(lost.Agent)
	second.WaitOutput("2 of 3 voters have caught up")
	first.Signal(os.Kill)
	second.Signal(syscall.SIGINT)
	second.Wait()
	hostOf(t, leader).restart("--lock=false", "--timeout=10s").
		WantCode(1).WantOutput("not restarted after", "2 of 3 voters", "wait --safe-to-stop")
	wantStarts(t, 1, leader, next)

	// An agent that is not running is just started, with no turn and no gate.
	hostOf(t, lost).restart().WantCode(0).WantOutput("has caught up")
	wantNothingLeft(t, leader)
}

// A restart is killed at each step: its check, its program, the wait for the lock, the transfer and the gate.
func TestARestartThatIsKilledLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon+keepTheDead))
	token := tokenFlag(t, servers[0], restartPolicy)
	leader, followers := roles(servers)
	wantFreeIn30s := func(killed ...*clitest.Process) {
		t.Helper()
		for _, process := range killed {
			process.Signal(os.Kill)
		}
		began := time.Now()
		consultest.Eventually(t, func() error { return leftBehind(leader) })
		if took := time.Since(began); took > 30*time.Second {
			t.Errorf("the lock was free after %v", took)
		}
	}

	checking := hostOf(t, followers[0]).start(token, "--", "sleep", "600")
	checking.WaitOutput("checking the agent's next start")
	wantFreeIn30s(checking)

	slow := hostOf(t, followers[0]).start(token, "--", "sh", "-c",
		`echo slow to stop; for i in 1 2 3 4 5 6 7 8 9 10; do sleep 1; done; systemctl restart consul`)
	slow.WaitOutput("slow to stop")
	queued := hostOf(t, followers[1]).start(token)
	queued.WaitOutput(followers[0].Name() + " holds the lock")
	wantFreeIn30s(queued, slow)
	wantStarts(t, 1, servers...) // so the program ended with its restart

	handing := hostOf(t, leader).start(token, "--", "sleep", "600")
	handing.WaitOutput("handing leadership")
	wantFreeIn30s(handing)
	leader, followers = roles(servers)

	followers[1].Kill()
	gated := hostOf(t, followers[0]).start(token)
	gated.WaitOutput("2 of 3 voters have caught up")
	wantFreeIn30s(gated)
	wantStarts(t, 1, leader, followers[0])
}

func TestAServerThatLosesTheLockWaitsForItAgain(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon+keepTheDead))
	leader, followers := roles(servers)
	token := tokenFlag(t, leader, restartPolicy)
	followers[1].Kill()
	gated := hostOf(t, followers[0]).start(token)
	gated.WaitOutput("2 of 3 voters have caught up")

	if _, err := leader.API().KV().Delete("consul-join/restart", nil); err != nil {
		t.Fatal(err)
	}
	lock, err := leader.API().LockOpts(&api.LockOptions{Key: "consul-join/restart", Value: []byte("an operator")})
	if err == nil {
		_, err = lock.Lock(nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	followers[1].Start()
	gated.WaitOutput("an operator holds the lock")
	wantStarts(t, 1, followers[0])
	if err := lock.Unlock(); err != nil {
		t.Fatal(err)
	}
	gated.Wait().WantCode(0)
	wantStarts(t, 2, followers[0])
}

// Consul 1.7.3 answers "ACL not found" to a good token for a moment after an election. Which call meets that is chance.
func TestRestartOutlastsADenialOfAnyCallForTheLock(t *testing.T) {
	t.Parallel()
	leader, followers := roles(consultest.NewCluster(t, 3, consultest.Steady(config{})))
	server := followers[0]
	proxy := netfault.HTTPProxy(t, netip.AddrPort{}, server.HTTPAddr())
	calls := []string{"/v1/session/create", "/v1/kv/consul-join/restart", "/v1/session/destroy/"}
	for _, call := range calls {
		proxy.Override(call, func(w http.ResponseWriter, _ *http.Request) {
			proxy.Override(call, nil)
			http.Error(w, "rpc error making call: ACL not found", http.StatusForbidden)
		})
	}
	hostOf(t, server).restart("--http-addr", proxy.URL(), "--timeout=30s", "--", "sh", "-c", "exit 42").WantCode(42)
	for _, call := range calls {
		if made := proxy.Requests(call); made < 2 {
			t.Errorf("%s was called %d times, and the first call was denied", call, made)
		}
	}
	wantNothingLeft(t, leader)
}

// A leader that is still replaying its log does not know the session yet, and answers that it has destroyed it.
func TestRestartFreesTheLockUnderALeaderThatHasJustStarted(t *testing.T) {
	t.Parallel()
	servers := newCluster(t, 3, lockedDown(promoteSoon+keepTheDead))
	token := tokenFlag(t, servers[0], restartPolicy)
	lengthenLog(t, servers[0])
	_, followers := roles(servers)
	// All three start again, so that whichever wins the election has the whole log to replay.
	shell := host{t, rollout.HostEnvWith(t, followers[0].Agent, func(string) (err error) {
		for _, server := range servers {
			server.Kill()
		}
		for _, server := range servers {
			err = errors.Join(err, server.Agent.Start(t.Context()))
		}
		return err
	})}
	shell.restart(token).WantCode(0)
	wantNothingLeft(t, servers[0])
}

// lengthenLog writes a Raft log that takes a moment to replay.
func lengthenLog(t *testing.T, a *agent) {
	t.Helper()
	var writes api.TxnOps
	for n := range 64 { // the most that one transaction may hold
		writes = append(writes, &api.TxnOp{KV: &api.KVTxnOp{Verb: api.KVSet, Key: fmt.Sprint("filler/", n)}})
	}
	for range 2000 {
		consultest.Eventually(t, func() error {
			_, _, _, err := a.API().Txn().Txn(writes, nil)
			return err
		})
	}
}

func TestFilesThatChangeDuringTheWaitAreCheckedAgain(t *testing.T) {
	t.Parallel()
	_, followers := roles(newCluster(t, 3, lockedDown(promoteSoon+keepTheDead)))
	followers[1].Kill()
	gated := hostOf(t, followers[0]).start("--lock=false")
	gated.WaitOutput("2 of 3 voters have caught up")
	configure(t, followers[0], `log_levl = "debug"`)
	followers[1].Start()
	gated.Wait().WantCode(78).WantOutput("log_levl")
	wantStarts(t, 1, followers[0])
}

func TestAClientAndTheOnlyVoterNeedNoTurn(t *testing.T) {
	t.Parallel()
	cfg := lockedDown("")
	servers := newCluster(t, 1, cfg)
	cfg.RetryJoin = []string{servers[0].LANAddr().String()}
	client := servers.NewClient(cfg)
	hostOf(t, client).restart().WantCode(0).WantOutput("has a leader").WantNoOutput("lock")
	hostOf(t, servers[0]).restart().WantCode(0).WantOutput("has caught up").WantNoOutput("lock")
	wantStarts(t, 2, client, servers[0])

	// Where the process is not seen, as in a container, the API shows that the agent has stopped.
	unseen := hostOf(t, servers[0])
	unseen.restart("--find-config=false", "--config-dir", servers[0].ConfigDir()).WantCode(0)
	unseen.restart("--find-config=false", "--config-dir", servers[0].ConfigDir(), "--timeout=8s", "--", "true").
		WantCode(1).WantOutput("waiting for the old agent to stop")
	proxy := netfault.HTTPProxy(t, netip.AddrPort{}, servers[0].HTTPAddr())
	unseen.restart("--http-addr", proxy.URL(), "--config-dir", servers[0].ConfigDir(), "--timeout=30s").WantCode(0)

	result := join.Restart(t.Context(), join.RestartConfig{
		Client: join.ClientConfig{Address: client.URL()}, Program: client.Agent.Restart,
	})
	if result.Err() != nil || result.Agent.Name != client.Name() {
		t.Errorf("got %+v", result)
	}
	wantStarts(t, 3, client)
	wantStarts(t, 4, servers[0])
}
