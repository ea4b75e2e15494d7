package incidents

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

var routineRuns = flag.Int("routine-runs", 20, "the least number of runs of doctor during routine events")

func waitVoters(t *testing.T, a *agent, n int) {
	t.Helper()
	consultest.Eventually(t, func() error {
		raft, err := a.API().Operator().RaftGetConfiguration(nil)
		if err == nil && (len(raft.Servers) != n ||
			slices.ContainsFunc(raft.Servers, func(s *api.RaftServer) bool { return !s.Voter })) {
			err = fmt.Errorf("not just %d voters among %d peers", n, len(raft.Servers))
		}
		return err
	})
}

func TestRoutineEventsRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	key := consultest.NewGossipKey()
	cfg := config{GossipKey: key, CA: consultest.NewCA(), DefaultGossip: true,
		Extra: "performance { raft_multiplier = 2 }\n"}
	servers := consultest.NewCluster(t, 3, cfg)
	cfg.RetryJoin = servers.Targets()
	logged := cfg
	logged.Extra += fmt.Sprintf("log_file = \"%s/\"\n", t.TempDir())
	client := newClient(t, servers[0], logged)
	settled(t, servers, client)
	neighbour := newClient(t, servers[0], cfg)

	var runs atomic.Int64
	var stop atomic.Bool
	var doctors sync.WaitGroup
	defer doctors.Wait()
	defer stop.Store(true)
	doctors.Go(func() {
		for ; !stop.Load(); time.Sleep(100 * time.Millisecond) {
			got := clitest.Run(t, "doctor", "--timeout", "10s", "--config-dir", client.ConfigDir())
			if runs.Add(1); got.Code != 0 || !strings.Contains(got.Stdout, ": no finding") {
				t.Errorf("a false alarm from %s", got)
			}
		}
	})

	restart := func(a *agent) {
		a.Kill()
		a.Start()
		a.WaitAlive(5)
		a.WaitLeader()
	}
	keyring := servers[0].API().Operator()
	events := []func(){
		func() { restart(neighbour) },
		func() { _, follower := servers.LeaderAndFollower(); restart(follower) },
		func() { restart(servers.Leader()) },
		func() {
			old, next := key, consultest.NewGossipKey()
			consultest.Eventually(t, func() error { return keyring.KeyringInstall(next, nil) })
			consultest.Eventually(t, func() error { return keyring.KeyringUse(next, nil) })
			must(t, os.Rename(writeFile(t, client.ConfigDir(), "key.new", fmt.Sprintf("encrypt = %q", next)),
				filepath.Join(client.ConfigDir(), "30-key.hcl")))
			consultest.Eventually(t, func() error { return keyring.KeyringRemove(old, nil) })
			key = next
		},
	}
	var done int
	for ; done < len(events) || runs.Load() < int64(*routineRuns); done++ {
		events[done%len(events)]()
		// One event is over before the next starts: the run that is under way ends, and some more follow.
		after := runs.Load() + int64(max(5, *routineRuns/80))
		consultest.Eventually(t, func() error {
			if runs.Load() < after {
				return errors.New("doctor has not run again")
			}
			return nil
		})
	}
	t.Logf("%d runs during %d events", runs.Load(), done)
}

func TestALostServerLeavesNoRedundancy(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 3, config{})
	client := newClient(t, servers[0], config{})
	leader, follower := servers.LeaderAndFollower()
	follower.Kill()
	client.WaitStatus(follower.Name(), consultest.Failed)
	// As autopilot does after a while.
	consultest.Eventually(t, func() error { return leader.API().Agent().ForceLeave(follower.Name()) })
	waitVoters(t, leader, 2)
	doctor(t, client).Finds(0, "warning no_redundancy").Says("bootstrap_expect is 3")
	run(t, "survey", leader.LANAddr().String()).Finds(0, "warning no_redundancy")
}

// Gossip has yet to notice, and the others still name it.
func TestALeaderThatHasStopped(t *testing.T) {
	t.Parallel()
	slow := config{DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }\n"}
	leader := newServer(t, slow)
	client := newClient(t, leader, slow)
	slow.Server, slow.Extra = true, slow.Extra+"performance { raft_multiplier = 10 }"
	followers := []*agent{newClient(t, leader, slow), newClient(t, leader, slow)}
	waitVoters(t, leader, 3)
	client.WaitAlive(4)
	for _, follower := range followers {
		netns.Drop(t, netns.OnTheWay, "ip saddr { %s, %s } ip daddr %s tcp dport %d", followers[0].IP(), followers[1].IP(),
			follower.IP(), follower.RPCAddr().Port())
	}
	leader.Kill()
	doctor(t, client).Finds(1, "error no_leader", "warning member_unreachable").Says(leader.Name())
}

func TestServersWithoutAVoteDoNotCount(t *testing.T) {
	t.Parallel()
	cfg := config{Extra: `autopilot { server_stabilization_time = "1h", cleanup_dead_servers = false }`}
	voters := consultest.NewCluster(t, 2, cfg)
	client := newClient(t, voters[0], cfg)
	cfg.Server = true
	newcomer := newClient(t, voters[0], cfg)
	newClient(t, voters[0], cfg)
	leader, follower := voters.LeaderAndFollower()
	follower.Kill()
	leader.WaitLeaderless()
	for _, a := range []*agent{leader, newcomer, client} {
		a.WaitStatus(follower.Name(), consultest.Failed)
		doctor(t, a).Finds(1, "error quorum_lost").Says("1 of 2", follower.Name())
	}
}

func TestAServerAtANewAddress(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{})
	server.WaitRegistered()
	server.Move()
	server.Start()
	server.WaitLeader()
	doctor(t, server).Finds(0)
	run(t, "survey", server.LANAddr().String()).Finds(0)
}

func TestServersThatHaveSwappedAddresses(t *testing.T) {
	t.Parallel()
	servers := consultest.NewCluster(t, 2, config{Extra: "autopilot { cleanup_dead_servers = false }"})
	servers[0].WaitRegistered()
	servers[1].WaitRegistered()
	for i, server := range servers {
		server.Kill()
		other := servers[1-i]
		writeFile(t, server.ConfigDir(), "30-swap.hcl",
			fmt.Sprintf("node_name = %q\nnode_id = %q\ndata_dir = %q", other.Name(), other.NodeID(), other.DataDir()))
		server.ForgetMembers()
	}
	servers[0].Start()
	servers[1].Start()
	servers[0].Join(servers[1])
	servers[0].WaitAlive(2)
	doctor(t, servers[0]).FailsWith("stale_raft_address").Says("old address", servers[1].Name())
}

func TestDatacentersThatCannotCallEachOther(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	here, there := newServer(t, consultest.Steady(config{})), newServer(t, consultest.Steady(config{Datacenter: "dc2"}))
	here.JoinWAN(there)
	there.WaitWANAlive(2)
	survey := func() clitest.Diagnosis { return run(t, "survey", "--wan", "--reach", here.WANAddr().String()) }
	consultest.WantQuiet(t, []*agent{here, there}, func() { survey().Finds(0) })
	between := fmt.Sprintf("ip saddr . ip daddr { %[1]s . %[2]s, %[2]s . %[1]s }", here.IP(), there.IP())
	netns.Drop(t, netns.OnTheWay, "%s udp dport %d", between, here.WANAddr().Port())
	survey().Finds(0, "warning member_unreachable")
	netns.Drop(t, netns.OnTheWay, "%s tcp dport %d", between, here.RPCAddr().Port())
	survey().Finds(1, "error rpc_unreachable", "error rpc_unreachable", "warning member_unreachable").Says("dc1", "dc2")
}
