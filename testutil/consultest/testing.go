package consultest

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/consul-join/consul-join/testutil/internal/consulbin"
	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// Need returns the path of Consul. Without one it skips the test, except in CI
// (CI=true), where it fails it.
func Need(t testing.TB) string {
	t.Helper()
	path, err := Binary()
	if errors.Is(err, consulbin.ErrNotFound) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must(t, err)
	return path
}

// NeedOwnIPs skips the test where agents cannot have an address each.
func NeedOwnIPs(t testing.TB) {
	t.Helper()
	if !OwnIPs {
		t.Skip("this system has only one IPv4 loopback address")
	}
}

// NewAddr is UnusedAddr for a test.
func NewAddr(t testing.TB) netip.AddrPort {
	t.Helper()
	addr, err := UnusedAddr()
	must(t, err)
	return addr
}

// Eventually is Poll for a test.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	must(t, Poll(t.Context(), check))
}

// New starts an agent that lasts as long as the test.
func New(t testing.TB, cfg Config) *TestAgent {
	t.Helper()
	a := NewUnstarted(t, cfg)
	a.Start()
	return a
}

// NewUnstarted is Configure for a test.
func NewUnstarted(t testing.TB, cfg Config) *TestAgent {
	t.Helper()
	Need(t)
	if cfg.IPv6 && !loopback.Free(netip.AddrPortFrom(netip.IPv6Loopback(), 0)) {
		t.Skip("this system has no IPv6 loopback address")
	}
	a, err := Configure(cfg)
	must(t, err)
	return adopt(t, a)
}

// Boot starts the agents at once.
func Boot(t testing.TB, agents ...*TestAgent) {
	t.Helper()
	var starts errgroup.Group
	for _, a := range agents {
		starts.Go(func() error { return a.Agent.Start(t.Context()) })
	}
	must(t, starts.Wait())
}

// TestCluster is a Cluster that belongs to a test.
type TestCluster []*TestAgent

// NewCluster is StartCluster for a test.
func NewCluster(t testing.TB, n int, cfg Config) TestCluster {
	t.Helper()
	Need(t)
	servers, err := StartCluster(t.Context(), n, cfg)
	must(t, err)
	c := make(TestCluster, n)
	for i, a := range servers {
		c[i] = adopt(t, a)
	}
	return c
}

// NewClient starts an agent, joins it to the cluster, and waits until it has a
// leader and every server sees it.
func (c TestCluster) NewClient(cfg Config) *TestAgent {
	t := c[0].t
	t.Helper()
	client := New(t, cfg)
	client.Join(c[0])
	client.WaitLeader()
	for _, server := range c {
		server.WaitStatus(client.Name(), Alive)
	}
	return client
}

// Leader waits until one of the servers says that it leads.
func (c TestCluster) Leader() (leader *TestAgent) {
	t := c[0].t
	t.Helper()
	Eventually(t, func() error {
		i := slices.IndexFunc(c, func(a *TestAgent) bool { return a.Leader() == a.RPCAddr().String() })
		if i < 0 {
			return fmt.Errorf("none of %d servers leads", len(c))
		}
		leader = c[i]
		return nil
	})
	return leader
}

// LeaderAndFollower is the Leader, and one of the other servers.
func (c TestCluster) LeaderAndFollower() (leader, follower *TestAgent) {
	c[0].t.Helper()
	leader = c.Leader()
	return leader, c[(slices.Index(c, leader)+1)%len(c)]
}

// Targets is the Target of each server.
func (c TestCluster) Targets() []string {
	targets := make([]string, len(c))
	for i, a := range c {
		targets[i] = a.Target()
	}
	return targets
}

// IPs is the IP of each server.
func (c TestCluster) IPs() []netip.Addr {
	ips := make([]netip.Addr, len(c))
	for i, a := range c {
		ips[i] = a.IP()
	}
	return ips
}

func adopt(t testing.TB, a *Agent) *TestAgent {
	t.Cleanup(func() {
		if t.Failed() {
			const tail = 15
			lines := strings.SplitAfter(a.Log(), "\n")
			t.Logf("end of the log of %s at %s:\n%s", a.Name(), a.LANAddr(), strings.Join(lines[max(0, len(lines)-tail):], ""))
		}
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	})
	return &TestAgent{Agent: a, t: t}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
