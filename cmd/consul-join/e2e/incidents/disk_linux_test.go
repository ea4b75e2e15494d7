package incidents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// keepWriting writes in the background until the test ends, as a cluster's own upkeep does.
func keepWriting(t *testing.T, through *agent, size int) {
	t.Helper()
	var writers sync.WaitGroup
	t.Cleanup(writers.Wait)
	writers.Go(func() {
		for n := 0; t.Context().Err() == nil; n++ {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			pair := &api.KVPair{Key: fmt.Sprint("key", n), Value: make([]byte, size)}
			_, _ = through.API().KV().Put(pair, new(api.WriteOptions).WithContext(ctx))
			cancel()
			time.Sleep(100 * time.Millisecond)
		}
	})
}

func TestFrozenDisks(t *testing.T) {
	t.Parallel()
	netns.Need(t) // for root
	servers := consultest.NewCluster(t, 3, consultest.Steady(config{}))
	client := newClient(t, servers[0], consultest.Steady(config{}))
	leader, follower := servers.LeaderAndFollower()
	watcher := clitest.Watch(t, "--ready", "--http-addr", leader.URL(), follower.Target())
	watcher.WaitMetric("consul_join_ready", 1)
	keepWriting(t, client, 1)
	wantNoCommit := func(says ...string) {
		t.Helper()
		watcher.WaitMetric("consul_join_ready", 0)
		if got := watcher.WaitReason("not_ready"); !strings.Contains(got.Message, "commit") {
			t.Errorf("the watcher says %q", got.Message)
		}
		doctor(t, client).Finds(1, "error cannot_commit").Says(says...)
		run(t, "survey", leader.LANAddr().String()).Finds(1, "error cannot_commit").Says(says...)
	}

	thaw := leader.FreezeDisk()
	wantNoCommit("the leader "+leader.Name(), "consistent read")
	thaw()
	watcher.WaitMetric("consul_join_ready", 1)

	// The leader is well, and a consistent read works.
	followers := slices.DeleteFunc(slices.Clone(servers), func(a *agent) bool { return a == leader })
	followers[0].FreezeDisk()
	doctor(t, client).Finds(0)
	followers[1].FreezeDisk()
	wantNoCommit("did not store", followers[0].Name(), followers[1].Name())
}

// The agent holds its local state while a write of its own hangs, and then does not say who it is.
func TestAFrozenDiskIsNamedWhileTheAgentWaitsForItsOwnWrite(t *testing.T) {
	t.Parallel()
	netns.Need(t) // for root
	for name, leadersDisk := range map[string]bool{"the leader's": true, "both followers'": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := consultest.NewCluster(t, 3, consultest.Steady(config{}))
			leader, follower := servers.LeaderAndFollower()
			leader.WaitRegistered()
			must(t, leader.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "web"}))
			for _, server := range servers {
				if (server == leader) == leadersDisk {
					server.FreezeDisk()
				}
			}
			// A registration would hang too early, as the agent flushes the service's own file.
			var deregistering sync.WaitGroup
			t.Cleanup(deregistering.Wait)
			deregistering.Go(func() {
				_ = leader.API().Agent().ServiceDeregisterOpts("web", new(api.QueryOptions).WithContext(t.Context())) // it hangs
			})
			leader.WaitHoldingBack()

			watcher := clitest.Watch(t, "--ready", "--http-addr", leader.URL(), follower.Target())
			if got := watcher.WaitReason("not_ready"); !strings.Contains(got.Message, "commit") {
				t.Errorf("the watcher says %q", got.Message)
			}
		})
	}
}

// serversWithSmallRaftDisks starts three, each with a file system of its own at raft/.
func serversWithSmallRaftDisks(t *testing.T, cfg config) (servers consultest.TestCluster, disks []string) {
	t.Helper()
	cfg.BootstrapExpect = 3
	for range cfg.BootstrapExpect {
		server := consultest.NewUnstarted(t, cfg)
		disk := filepath.Join(server.DataDir(), "raft")
		must(t, os.MkdirAll(disk, 0o700))
		must(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=100m"))
		t.Cleanup(func() { must(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
		servers, disks = append(servers, server), append(disks, disk)
		server.Start()
		server.Join(servers[0])
	}
	waitVoters(t, servers[0], len(servers))
	for _, server := range servers {
		server.WaitRegistered()
	}
	return servers, disks
}

// fill leaves that many bytes free.
func fill(t *testing.T, dir string, left int64) {
	t.Helper()
	file, err := os.CreateTemp(dir, "filler")
	must(t, err)
	defer file.Close()
	consultest.Eventually(t, func() error { // the server writes too
		var disk syscall.Statfs_t
		must(t, syscall.Statfs(dir, &disk))
		return syscall.Fallocate(int(file.Fd()), 0, 0, int64(disk.Bavail)*disk.Bsize-left)
	})
}

func TestFullRaftDisks(t *testing.T) {
	t.Parallel()
	netns.Need(t) // for root
	servers, disks := serversWithSmallRaftDisks(t, config{DefaultGossip: true})
	client := newClient(t, servers[0], config{DefaultGossip: true, Extra: fmt.Sprintf(`log_file = "%s/"`, t.TempDir())})
	watcher := clitest.Watch(t, "--http-addr", servers[0].URL(), servers[1].Target())
	watcher.WaitMetric("consul_join_ready", 1)

	fill(t, disks[0], 3<<20)
	doctor(t, servers[0]).Finds(0, "warning disk_full").Says("nearly full", disks[0])

	for _, disk := range disks {
		fill(t, disk, 0)
	}
	keepWriting(t, servers[0], 100<<10)
	watcher.WaitMetric("consul_join_ready", 0)
	doctor(t, servers[0]).Finds(1, "error disk_full").Says(disks[0] + " is full")

	// Each new leader commits its own entries, and looks healthy until the next write. A run that begins
	// between two leaders meets several such moments while it waits for the election to end.
	stepDowns := func() (n int) {
		for _, server := range servers {
			n += strings.Count(server.Log(), "cluster leadership lost")
		}
		return n
	}
	consultest.WaitCount(t, "leaders that stepped down", stepDowns, stepDowns()+1)
	patient := []string{"--json", "--timeout", clitest.Soon.String()}
	survey := clitest.Start(t, append([]string{"survey", servers[0].LANAddr().String()}, patient...)...)
	withoutLog := clitest.Start(t, append([]string{"doctor", "--http-addr", client.URL()}, patient...)...)
	survey.Wait().WantCode(1)
	withoutLog.Wait().WantCode(1)

	consultest.WaitCount(t, "elections", func() int {
		return min(strings.Count(client.Log(), "New leader elected"), 9)
	}, 9)
	found := doctor(t, client)
	found.Result.WantCode(1).WantOutput(`"code":"leader_unstable"`)
}
