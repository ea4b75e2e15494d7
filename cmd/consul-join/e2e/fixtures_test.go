package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

const serversName = "consul.example.test"

// newClient starts a client that has joined nothing.
func newClient(t *testing.T) *agent {
	t.Helper()
	return consultest.New(t, config{})
}

// newServer starts a working cluster of one.
func newServer(t *testing.T, cfg config) *agent {
	t.Helper()
	return consultest.NewCluster(t, 1, cfg)[0]
}

// newPair starts a working cluster of one server and one client.
func newPair(t *testing.T, cfg config) (server, client *agent) {
	t.Helper()
	cluster := consultest.NewCluster(t, 1, cfg)
	return cluster[0], cluster.NewClient(cfg)
}

// newBalancer starts a TCP load balancer before the agents' LAN gossip.
func newBalancer(t *testing.T, delay time.Duration, agents ...*agent) *netfault.Server {
	t.Helper()
	backends := make([]netip.AddrPort, len(agents))
	for i, a := range agents {
		backends[i] = a.LANAddr()
	}
	return netfault.Proxy(t, consultest.NewAddr(t), delay, backends...)
}

// wanTarget is the shortest target that names a server with --wan.
func wanTarget(server *agent) string {
	if target := server.Target(); target == server.IP().String() {
		return target
	}
	return server.WANAddr().String()
}

func with(list []string, more ...string) []string { return slices.Concat(list, more) }

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantJoins(t *testing.T, a *agent, want int) {
	t.Helper()
	if got := a.Joins(); got != want {
		t.Errorf("%s was asked for %d joins, want %d", a.Name(), got, want)
	}
}

func wantJoinsAtMost(t *testing.T, a *agent, limit int) {
	t.Helper()
	if got := a.Joins(); got > limit {
		t.Errorf("%s was asked for %d joins, want at most %d", a.Name(), got, limit)
	}
}

// wantOnePool waits until each of the agents sees them all alive, and no other.
func wantOnePool(t *testing.T, agents ...*agent) {
	t.Helper()
	var want []string
	for _, a := range agents {
		want = append(want, a.Name())
	}
	slices.Sort(want)
	for _, a := range agents {
		consultest.Eventually(t, func() error {
			if got := a.Members().Alive(); !slices.Equal(got, want) {
				return fmt.Errorf("%s sees %v, want %v", a.Name(), got, want)
			}
			return nil
		})
	}
}

// keepPools fails the test if the agents' LAN or WAN pools have gained or lost
// a name by its end.
func keepPools(t *testing.T, agents ...*agent) {
	t.Helper()
	names := func(a *agent) string {
		var lan, wan []string
		for _, m := range a.Members() {
			lan = append(lan, m.Name)
		}
		for _, m := range a.WANMembers() {
			wan = append(wan, m.Name)
		}
		slices.Sort(lan)
		slices.Sort(wan)
		return fmt.Sprintf("LAN %v, WAN %v", lan, wan)
	}
	for _, a := range agents {
		before := names(a)
		t.Cleanup(func() {
			if after := names(a); after != before {
				t.Errorf("the pools of %s went from %s to %s", a.Name(), before, after)
			}
		})
	}
}

const dataKey = "owner"

func putData(t *testing.T, a *agent, value string) {
	t.Helper()
	consultest.Eventually(t, func() error {
		_, err := a.API().KV().Put(&api.KVPair{Key: dataKey, Value: []byte(value)}, nil)
		return err
	})
}

// wantData waits until each server's own copy of the store holds value.
func wantData(t *testing.T, value string, servers ...*agent) {
	t.Helper()
	for _, server := range servers {
		consultest.Eventually(t, func() error {
			pair, _, err := server.API().KV().Get(dataKey, &api.QueryOptions{AllowStale: true})
			if err == nil && (pair == nil || string(pair.Value) != value) {
				err = fmt.Errorf("%s holds %+v, want %q", server.Name(), pair, value)
			}
			return err
		})
	}
}

// waitCount waits until count has reached n.
func waitCount(t *testing.T, what string, count func() int, n int) {
	t.Helper()
	consultest.Eventually(t, func() error {
		if got := count(); got < n {
			return fmt.Errorf("%d %s, want %d", got, what, n)
		}
		return nil
	})
}
