package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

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

func wantJoinsAtMost(t *testing.T, a *agent, limit int) {
	t.Helper()
	if got := a.Joins(); got > limit {
		t.Errorf("%s was asked for %d joins, want at most %d", a.Name(), got, limit)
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

var (
	wantJoins   = consultest.WantJoins
	wantOnePool = consultest.WantOnePool
	putData     = consultest.PutData
	wantData    = consultest.WantData
	waitCount   = consultest.WaitCount
)
