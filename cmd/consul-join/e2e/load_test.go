package e2e

import (
	"net/netip"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// crowd is a group of mocks, each at an address of its own.
type crowd []*netfault.Server

func newCrowd(n int, one func() *netfault.Server) crowd {
	c := make(crowd, n)
	for i := range c {
		c[i] = one()
	}
	return c
}

func (c crowd) targets() (targets []string) {
	for _, server := range c {
		targets = append(targets, server.Addr().String())
	}
	return targets
}

func (c crowd) sum(count func(*netfault.Server) int) (total int) {
	for _, server := range c {
		total += count(server)
	}
	return total
}

func silentTargets(t *testing.T, n int) (targets []string) {
	t.Helper()
	for range n {
		targets = append(targets, netfault.BlackHole(t, consultest.NewAddr(t)).Addr().String())
	}
	return targets
}

func TestFiveHundredAddressesOfOneHealthyCluster(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	cluster, client, dns := consultest.NewCluster(t, 3, config{}), newClient(t), dnstest.New(t)
	var ips []netip.Addr
	doors := newCrowd(500, func() *netfault.Server {
		door := newBalancer(t, 0, cluster[len(ips)%len(cluster)])
		ips = append(ips, door.Addr().Addr())
		return door
	})
	dns.SetAddrs(serversName, ips...)

	got := ensure(t, client, "--dns-server", dns.Addr().String(), serversName).joins()
	if n := len(got.report.Targets[0].Addresses); n != len(doors) {
		t.Errorf("%d addresses, want %d", n, len(doors))
	}
	wantJoins(t, client, 1)
	const handful = 12
	exchanges := doors.sum((*netfault.Server).DataConns)
	t.Logf("%d exchanges, the join included, in %d connections", exchanges, doors.sum((*netfault.Server).Conns))
	if exchanges > handful {
		t.Errorf("%d exchanges, want at most %d", exchanges, handful)
	}
}

func TestThreeSilentAddressesBeforeALiveOne(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	// The agent would spend 10 s on each silent address that it was handed.
	got := ensure(t, client, with(silentTargets(t, 3), "--timeout", "9s", server.Target())...).joins().atOnce()
	t.Logf("joined in %.2fs", got.report.ElapsedSeconds)
	wantJoins(t, client, 1)
}

func TestOneLiveAddressAmong120SilentOnes(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	got := ensure(t, client, with(silentTargets(t, 120), server.Target())...).joins().atOnce()
	t.Logf("joined in %.2fs", got.report.ElapsedSeconds)
	wantJoins(t, client, 1)
}

func TestTenAddressesAcceptAndThenStall(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	stalls := newCrowd(10, func() *netfault.Server { return netfault.Stall(t, consultest.NewAddr(t)) })
	got := ensure(t, client, with(stalls.targets(), server.Target())...).joins().atOnce()
	t.Logf("joined in %.2fs", got.report.ElapsedSeconds)
	wantJoins(t, client, 1)
	wantOnePool(t, server, client)
}
