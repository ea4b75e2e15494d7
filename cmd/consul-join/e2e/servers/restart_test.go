//go:build unix

package servers

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/rollout"
)

var defaultTiming = flag.Bool("default-timing", false,
	"restart clusters of 3 and 5 at Consul's default gossip, Raft and autopilot timing, which takes about 8 minutes")

// restartPolicy is what restart says that it needs.
const restartPolicy = `key "consul-join/restart" { policy = "write" } session_prefix "" { policy = "write" } ` +
	`operator = "write"`

// tokenFlag gives restart a token with these rules.
func tokenFlag(t *testing.T, a *agent, rules string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(a.NewToken(rules)), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--token-file=" + file
}

func agentsOf(servers consultest.TestCluster) (agents []*consultest.Agent) {
	for _, server := range servers {
		agents = append(agents, server.Agent)
	}
	return agents
}

// running is an operator who runs consul-join on each server.
func running(t *testing.T, args ...string) func(*consultest.Agent, []string) error {
	return func(_ *consultest.Agent, env []string) error {
		process := clitest.Command{Args: args, Env: env, Find: true}.Start(t)
		for !process.Exited() { // its own --timeout bounds this, and may be longer than Wait allows
			time.Sleep(50 * time.Millisecond)
		}
		if result := process.Wait(); result.Code != 0 {
			return errors.New(result.String())
		}
		return nil
	}
}

// untilRemoved keeps a server down until autopilot has taken it out of Raft, which ends its session too.
func untilRemoved(t *testing.T, servers consultest.TestCluster) func(*consultest.Agent) {
	return func(down *consultest.Agent) {
		other := servers[slices.IndexFunc(servers, func(a *agent) bool { return a.Agent != down })]
		if err := consultest.Poll(t.Context(), func() error {
			peers, err := other.API().Status().Peers()
			if err == nil && slices.Contains(peers, down.RPCAddr().String()) {
				return fmt.Errorf("%s is still a Raft peer", down.Name())
			}
			return err
		}); err != nil {
			t.Error(err)
		}
	}
}

func TestRestartOnEveryServerAtOnce(t *testing.T) {
	t.Parallel()
	cfg, sizes, slowStop := lockedDown(promoteSoon), []int{3}, 2*time.Second
	cfg.DefaultGossip = *defaultTiming
	if *defaultTiming {
		cfg.Extra = fmt.Sprintf("acl { tokens { agent = %q } }\nperformance { raft_multiplier = 5 }", agentToken)
		sizes, slowStop = []int{3, 5}, 25*time.Second // longer than a session lasts without being renewed
	}
	for _, size := range sizes {
		t.Run(fmt.Sprint(size, " servers"), func(t *testing.T) {
			t.Parallel()
			servers := newCluster(t, size, cfg)
			restart := running(t, "restart", tokenFlag(t, servers[0], restartPolicy))
			for name, plan := range map[string]rollout.Plan{
				"back at once":            {},
				"slow to stop":            {StopDelay: slowStop},
				"down until it's removed": {WhileDown: untilRemoved(t, servers)},
			} {
				plan.Servers, plan.Restart, plan.AtOnce = agentsOf(servers), restart, true
				cost, err := rollout.Run(t.Context(), plan)
				t.Logf("%s: %+v", name, cost)
				keptQuorum := cost.MostDown == 1 && len(cost.BelowQuorum) == 0
				if err != nil || cost.Stops != size || !keptQuorum || cost.Lost > 0 || cost.Acknowledged == 0 {
					t.Fatalf("%s: the restart cost %+v (%v)", name, cost, err)
				}
				wantNothingLeft(t, servers[0])
			}
		})
	}
}

func TestARollingRestartThroughTheGate(t *testing.T) {
	t.Parallel()
	plan := rollout.Plan{
		Servers:   agentsOf(newCluster(t, 3, lockedDown(promoteSoon))),
		Restart:   running(t, "wait", "--safe-to-stop", "--", "systemctl", "restart", "consul"),
		WhileDown: func(*consultest.Agent) { time.Sleep(2 * time.Second) },
	}
	cost, err := rollout.Run(t.Context(), plan)
	if err != nil || len(cost.BelowQuorum) > 0 || cost.Lost > 0 || cost.Acknowledged == 0 {
		t.Fatalf("the restart cost %+v (%v)", cost, err)
	}
	plan.Restart = running(t, "wait", "--", "systemctl", "restart", "consul")
	if cost, err = rollout.Run(t.Context(), plan); err != nil || len(cost.BelowQuorum) == 0 || cost.MostDown < 2 {
		t.Errorf("the same loop without the gate should lose the quorum, and cost %+v (%v)", cost, err)
	}
}

// leftBehind names the keys and the sessions of restart.
func leftBehind(a *agent) error {
	consistent := &api.QueryOptions{RequireConsistent: true} // a new leader would otherwise answer from a part of its log
	keys, _, keysErr := a.API().KV().Keys("consul-join/", "", consistent)
	sessions, _, sessionsErr := a.API().Session().List(consistent)
	if len(keys)+len(sessions) > 0 {
		return fmt.Errorf("the keys %q and %d sessions are left", keys, len(sessions))
	}
	return errors.Join(keysErr, sessionsErr)
}

func wantNothingLeft(t *testing.T, a *agent) {
	t.Helper()
	if err := leftBehind(a); err != nil {
		t.Error(err)
	}
}

// host is a shell on an agent's host.
type host struct {
	t   *testing.T
	env []string
}

func hostOf(t *testing.T, a *agent) host { return host{t, rollout.HostEnv(t, a.Agent)} }

func (h host) start(args ...string) *clitest.Process {
	h.t.Helper()
	return clitest.Command{Args: append([]string{"restart"}, args...), Env: h.env, Find: true}.Start(h.t)
}

func (h host) restart(args ...string) clitest.Result {
	h.t.Helper()
	return h.start(args...).Wait()
}

// starts counts how often an agent has started.
func starts(a *agent) int { return strings.Count(a.Log(), "Consul agent running!") }

func wantStarts(t *testing.T, want int, agents ...*agent) {
	t.Helper()
	for _, a := range agents {
		if _, err := a.Agent.Members(); err != nil || starts(a) != want {
			t.Errorf("%s has started %d times, want %d (%v)", a.Name(), starts(a), want, err)
		}
	}
}
