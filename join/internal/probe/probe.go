package probe

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/gossip"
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
	RPC     cluster.RPCAccess
	Pinger  *gossip.Pinger // nil until StartPings
}

// StartPings opens the socket for pings. Without it, or without the key, none is sent.
func (p *Prober) StartPings() (stop func(), err error) {
	if p.Keyless == "" {
		p.Pinger, err = p.Network.NewPinger(p.From, p.Keys)
	}
	if p.Pinger == nil {
		return func() {}, err
	}
	return p.Pinger.Close, nil
}

// HostHas goes by the interfaces, since with ip_nonlocal_bind any address can be bound.
func (p *Prober) HostHas(ip netip.Addr) bool {
	return ip.IsLoopback() || slices.Contains(p.Network.LocalIPs(), ip)
}

func (p *Prober) dial(ctx context.Context, addr netip.AddrPort) (gossip.Conn, *cluster.Error) {
	link, err := p.Network.Dial(ctx, p.From, addr)
	switch {
	case err != nil && cluster.Expired(ctx):
		return nil, cluster.Fail(cluster.ReasonNoAnswer, "no answer in %s", Limit)
	case err != nil:
		return nil, cluster.AsFailure(err, cluster.ReasonDialFailed)
	}
	return link, nil
}

// Look reads the pool at an address. One that was cut short has stalled.
func (p *Prober) Look(outer context.Context, addr netip.AddrPort) cluster.Look {
	ctx, cancel := context.WithTimeout(outer, Limit)
	defer cancel()
	link, failure := p.dial(ctx, addr)
	switch {
	case failure != nil && cluster.Expired(outer):
		return cluster.Look{Addr: addr, Outcome: cluster.LookStalled, Failure: cluster.Fail(cluster.ReasonUnconfirmed, "time ran out")}
	case failure != nil:
		return cluster.Look{Addr: addr, Outcome: cluster.LookUnreached, Failure: failure}
	}
	defer link.Close()
	if p.Keyless != "" {
		return cluster.Look{Addr: addr, Outcome: cluster.LookKeyless}
	}
	look, err := link.Read(ctx, p.Keys, false)
	switch {
	case errors.Is(err, context.DeadlineExceeded), err != nil && cluster.Expired(outer):
		return cluster.Look{Addr: addr, Outcome: cluster.LookStalled, Failure: cluster.Fail(cluster.ReasonUnconfirmed, "no member list in time")}
	case err != nil:
		return cluster.Look{Addr: addr, Outcome: cluster.LookUnreadable, Failure: cluster.AsFailure(err, cluster.ReasonUnconfirmed)}
	}
	look.Addr = addr
	return look
}

// Connect says whether a gossip port accepts a connection, and if not, why.
func (p *Prober) Connect(outer context.Context, addr netip.AddrPort) (cluster.Echo, string) {
	ctx, cancel := context.WithTimeout(outer, Limit)
	defer cancel()
	link, failure := p.dial(ctx, addr)
	switch {
	case failure == nil:
		_ = link.Close()
		return cluster.EchoHeard, ""
	case cluster.Expired(outer):
		return cluster.EchoUntried, ""
	}
	return cluster.EchoLost, failure.Message
}
