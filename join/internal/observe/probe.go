package observe

import (
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// Limit is the time for one probe. Two in a row fit into doctor's five seconds.
const Limit = gossip.PingPatience

// Prober tests the paths from this host to members and servers. It needs no
// agent, changes nothing, and is safe for concurrent use. A probe that its
// context cuts short counts as not tried.
type Prober struct {
	Network Network
	From    netip.Addr // invalid leaves the choice to the system
	Keys    [][]byte
	// Keyless says why an encrypted pool can't be read or pinged, if that is so.
	Keyless string
	RPC     agent.RPC
	Pinger  *gossip.Pinger // nil until StartPings
}

// StartPings opens the socket for pings. Without it, or without the key, none is sent, and whyNot says so.
func (p *Prober) StartPings() (stop func(), whyNot string) {
	whyNot = p.Keyless
	if whyNot == "" {
		var err error
		p.Pinger, err = p.Network.NewPinger(p.From, p.Keys)
		if err != nil {
			whyNot = "no UDP socket could be opened: " + err.Error()
		}
	}
	if p.Pinger == nil {
		return func() {}, whyNot
	}
	return p.Pinger.Close, ""
}

// HostHas goes by the interfaces, since with ip_nonlocal_bind any address can be bound.
func (p *Prober) HostHas(ip netip.Addr) bool {
	return ip.IsLoopback() || slices.Contains(p.Network.LocalIPs(), ip)
}

// Look reads the pool at an address. One that was cut short has stalled.
func (p *Prober) Look(outer context.Context, addr netip.AddrPort) cluster.Look {
	ctx, cancel := context.WithTimeout(outer, Limit)
	defer cancel()
	stalled := func(cause string) cluster.Look {
		failure := report.Fail(report.CodeUnconfirmed, "%s", cause)
		return cluster.Look{Addr: addr, Outcome: cluster.LookStalled, Failure: failure}
	}
	link, err := p.Network.Dial(ctx, p.From, addr)
	switch {
	case err != nil && cluster.Expired(outer):
		return stalled("time ran out")
	case err != nil:
		return cluster.Look{Addr: addr, Outcome: cluster.LookUnreached, Failure: gossip.DialFailure(ctx, err, Limit)}
	}
	defer link.Close()
	if p.Keyless != "" {
		return cluster.Look{Addr: addr, Outcome: cluster.LookKeyless}
	}
	look := gossip.Read(ctx, link, p.Keys, false)
	if look.Outcome == cluster.LookStalled || look.Failure != nil && cluster.Expired(outer) {
		return stalled("it sent no member list in time")
	}
	look.Addr = addr
	return look
}

// Connect says whether a gossip port accepts a connection, and if not, why.
func (p *Prober) Connect(outer context.Context, addr netip.AddrPort) (echo cluster.Echo, cause string, refused bool) {
	ctx, cancel := context.WithTimeout(outer, Limit)
	defer cancel()
	link, err := p.Network.Dial(ctx, p.From, addr)
	switch {
	case err == nil:
		_ = link.Close()
		return cluster.EchoHeard, "", false
	case cluster.Expired(outer):
		return cluster.EchoUntried, "", false
	}
	failure := gossip.DialFailure(ctx, err, Limit)
	return cluster.EchoLost, failure.Message, failure.Reason == report.CodeConnectionRefused
}
