//go:build unix

package longrun

import (
	"net/netip"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// twoClusters is a client of own, and another cluster of the same datacenter.
type twoClusters struct {
	t                  *testing.T
	own, other, client *consultest.TestAgent
	dns                *dnstest.Server
}

func newTwoClusters(t *testing.T) twoClusters {
	t.Helper()
	c := twoClusters{t: t, dns: newDNS(t), other: consultest.New(t, consultest.Config{BootstrapExpect: 1})}
	c.own = newServer(t, consultest.Config{})
	c.client = newMember(c.own, consultest.Config{})
	c.other.WaitLeader()
	return c
}

func (c twoClusters) point(servers ...*consultest.TestAgent) {
	var ips []netip.Addr
	for _, server := range servers {
		ips = append(ips, server.IP())
	}
	c.dns.SetAddrs(serversName, ips...)
}

func (c twoClusters) pause() {
	c.t.Helper()
	c.own.Freeze()
	c.client.WaitStatus(c.own.Name(), consultest.Failed)
}

func (c twoClusters) wantApart(w *watcher, rounds int) {
	c.t.Helper()
	w.waitRounds(rounds)
	if pool := c.other.Members(); len(pool) != 1 {
		c.t.Fatalf("the clusters were merged: %v", pool)
	}
}

func TestNoMergeWithARefusedClusterUntilSIGHUP(t *testing.T) {
	t.Parallel()
	c := newTwoClusters(t)
	c.point(c.other)
	w := watchName(t, c.client, c.dns)
	c.wantApart(w, 2)
	w.wantReady(false)

	c.pause()
	c.wantApart(w, 2)
	c.own.Kill()
	c.wantApart(w, 2)
	wantNoJoins(t, c.client)
	waitText(t, w.log, "SIGHUP")

	w.Signal(syscall.SIGHUP)
	w.waitJoinedTo(c.other, c.client)
}

func TestNoMergeWhilePausedWhenTargetsNameBothClusters(t *testing.T) {
	t.Parallel()
	c := newTwoClusters(t)
	c.point(c.own, c.other)
	w := watchName(t, c.client, c.dns)
	w.waitReady()

	c.pause()
	c.wantApart(w, 1) // each round may spend 10 s on a join to the paused server
	w.wantReady(false)

	c.own.Thaw()
	c.client.WaitStatus(c.own.Name(), consultest.Alive)
	w.waitReady()
	c.wantApart(w, 2)
}

func TestNoMergeWhenDNSMovesDuringAPause(t *testing.T) {
	t.Parallel()
	c := newTwoClusters(t)
	c.point(c.own)
	w := watchName(t, c.client, c.dns)
	w.waitReady()

	c.pause()
	c.point(c.other)
	c.wantApart(w, 2)
	w.wantReady(false)

	c.own.Thaw()
	c.wantApart(w, 2)
}
