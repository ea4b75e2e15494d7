package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// The targets' name is a CNAME for the servers' name.
const (
	targetName  = "consul.example.test"
	serversName = "servers.example.test"
)

type (
	agent  = consultest.Agent
	config = consultest.Config
)

// lab owns the agents, servers and processes of one experiment.
type lab struct {
	programs
	ctx context.Context

	mu       sync.Mutex
	cleanups []func()
}

func newLab(ctx context.Context, p programs) *lab {
	ctx, cancel := context.WithCancel(ctx)
	return &lab{programs: p, ctx: ctx, cleanups: []func(){cancel}}
}

func (l *lab) onClose(cleanup func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cleanups = append(l.cleanups, cleanup)
}

func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

// sideBySide runs n trials at once, each in a lab of its own.
func (l *lab) sideBySide(n int, trial func(l *lab, i int) error) error {
	group, ctx := errgroup.WithContext(l.ctx)
	for i := range n {
		group.Go(func() error {
			own := newLab(ctx, l.programs)
			defer own.close()
			return trial(own, i)
		})
	}
	return group.Wait()
}

func (l *lab) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

func (l *lab) unstarted(cfg config) (*agent, error) {
	a, err := consultest.Configure(cfg)
	if err == nil {
		l.onClose(func() { _ = a.Close() })
	}
	return a, err
}

func (l *lab) agent(cfg config) (*agent, error) {
	a, err := l.unstarted(cfg)
	if err != nil {
		return nil, err
	}
	return a, a.Start(l.ctx)
}

func (l *lab) cluster(n int, cfg config) (consultest.Cluster, error) {
	servers, err := consultest.StartCluster(l.ctx, n, cfg)
	if err == nil {
		l.onClose(func() { _ = servers.Close() })
	}
	return servers, err
}

// member starts an agent and joins it to another.
func (l *lab) member(other *agent, cfg config) (*agent, error) {
	a, err := l.agent(cfg)
	if err != nil {
		return nil, err
	}
	return a, a.Join(other)
}

// joinedClient starts n servers and a client that knows their leader.
func (l *lab) joinedClient(n int, cfg config) (consultest.Cluster, *agent, error) {
	servers, err := l.cluster(n, cfg)
	if err != nil {
		return nil, nil, err
	}
	client, err := l.member(servers[0], cfg)
	if err != nil {
		return nil, nil, err
	}
	return servers, client, client.WaitLeader(l.ctx)
}

// dns starts a DNS server where targetName leads to ips.
func (l *lab) dns(ips ...netip.Addr) (*dnstest.Server, error) {
	dns, err := dnstest.Start()
	if err != nil {
		return nil, err
	}
	l.onClose(dns.Close)
	dns.SetCNAME(targetName, serversName)
	dns.SetAddrs(serversName, ips...)
	return dns, nil
}

// byName is the arguments that make targetName the target.
func byName(dns *dnstest.Server) []string {
	return []string{"--dns-server", dns.Addr().String(), targetName}
}

// balancer starts a TCP load balancer for the servers, at an address of its own.
func (l *lab) balancer(servers consultest.Cluster) (*netfault.Server, error) {
	addr, err := consultest.UnusedAddr()
	if err != nil {
		return nil, err
	}
	return l.proxy(addr, servers...)
}

func (l *lab) proxy(addr netip.AddrPort, backends ...*agent) (*netfault.Server, error) {
	proxy, err := netfault.StartProxy(addr, 0, each(backends, (*agent).LANAddr)...)
	if err == nil {
		l.onClose(proxy.Close)
	}
	return proxy, err
}

func (l *lab) apiProxy(a *agent) (*netfault.APIProxy, error) {
	proxy, err := netfault.StartHTTPProxy(netip.AddrPort{}, a.HTTPAddr())
	if err == nil {
		l.onClose(proxy.Close)
	}
	return proxy, err
}

var errNeverSeen = errors.New("never saw it alive")

// whenSees polls the agent's member list, and returns when other was first alive there.
func (l *lab) whenSees(a, other *agent, patience time.Duration) (time.Time, error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		pool, err := a.Members()
		if err != nil {
			return time.Time{}, err
		}
		if pool.Status(other.Name()) == consultest.Alive {
			return time.Now(), nil
		}
		if err := l.sleep(100 * time.Millisecond); err != nil {
			return time.Time{}, err
		}
	}
	return time.Time{}, fmt.Errorf("%s waited %s for %s: %w", a.Name(), patience, other.Name(), errNeverSeen)
}

// timeJoin times a command that must leave server alive in the client's list.
func (l *lab) timeJoin(c command, client, server *agent) (time.Duration, error) {
	took, err := c.time(l.ctx)
	if err != nil {
		return 0, err
	}
	pool, err := client.Members()
	if err == nil && pool.Status(server.Name()) != consultest.Alive {
		err = fmt.Errorf("%v exited 0, but the agent sees %v", c, pool)
	}
	return took, err
}

func each[T any](agents []*agent, get func(*agent) T) []T {
	values := make([]T, len(agents))
	for i, a := range agents {
		values[i] = get(a)
	}
	return values
}

func kill(agents ...*agent) {
	for _, a := range agents {
		a.Kill()
	}
}
