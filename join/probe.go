package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/gossip"
)

// probeLimit is the time for one probe. Two in a row fit into doctor's five seconds.
const probeLimit = gossip.PingPatience

// prober tests the paths from this host to members and servers. It needs no
// agent, changes nothing, and is safe for concurrent use. A probe that its
// context cuts short counts as not tried.
type prober struct {
	from netip.Addr // invalid leaves the choice to the system
	keys [][]byte
	// keyless says why an encrypted pool can't be read or pinged, if that is so.
	keyless string
	rpc     rpcAccess
	pinger  *gossip.Pinger // nil until startPings
}

// startPings opens the socket for pings. Without it, or without the key, none is sent.
func (p *prober) startPings() (stop func(), err error) {
	if p.keyless == "" {
		p.pinger, err = gossip.NewPinger(p.from, p.keys)
	}
	if p.pinger == nil {
		return func() {}, err
	}
	return p.pinger.Close, nil
}

func (p *prober) dial(ctx context.Context, addr netip.AddrPort) (*gossip.Link, *cluster.Error) {
	link, err := gossip.DialFrom(ctx, p.from, addr)
	switch {
	case err != nil && cluster.Expired(ctx):
		return nil, cluster.Fail(ReasonNoAnswer, "no answer in %s", probeLimit)
	case err != nil:
		return nil, cluster.AsFailure(err, ReasonDialFailed)
	}
	return link, nil
}

// look reads the pool at an address. One that was cut short has stalled.
func (p *prober) look(outer context.Context, addr netip.AddrPort) cluster.Look {
	ctx, cancel := context.WithTimeout(outer, probeLimit)
	defer cancel()
	link, failure := p.dial(ctx, addr)
	switch {
	case failure != nil && cluster.Expired(outer):
		return cluster.Look{Addr: addr, Outcome: cluster.LookStalled, Failure: cluster.Fail(ReasonUnconfirmed, "time ran out")}
	case failure != nil:
		return cluster.Look{Addr: addr, Outcome: cluster.LookUnreached, Failure: failure}
	}
	defer link.Close()
	if p.keyless != "" {
		return cluster.Look{Addr: addr, Outcome: cluster.LookKeyless}
	}
	members, eventClock, err := link.ReadPoolWithClock(ctx, p.keys)
	switch {
	case errors.Is(err, context.DeadlineExceeded), err != nil && cluster.Expired(outer):
		return cluster.Look{Addr: addr, Outcome: cluster.LookStalled, Failure: cluster.Fail(ReasonUnconfirmed, "no member list in time")}
	case err != nil:
		return cluster.Look{Addr: addr, Outcome: cluster.LookUnreadable, Failure: gossip.ReadFailure(err)}
	}
	return cluster.Look{Addr: addr, Members: members, EventClock: eventClock}
}

// connect says whether a gossip port accepts a connection, and if not, why.
func (p *prober) connect(outer context.Context, addr netip.AddrPort) (cluster.Echo, string) {
	ctx, cancel := context.WithTimeout(outer, probeLimit)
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

// reach probes one member over TCP and UDP.
func (p *prober) reach(ctx context.Context, member Member) cluster.Reach {
	r := cluster.Reach{Member: member}
	probes := []func(){func() { r.TCP, r.TCPCause = p.connect(ctx, member.Addr) }}
	if p.pinger != nil {
		probes = append(probes,
			func() { r.Small = p.pinger.Ping(ctx, &member) },
			func() { r.Full = p.pinger.PingFullSize(ctx, &member) })
	}
	together(probes...)
	if r.Small == cluster.EchoLost && r.Full == cluster.EchoHeard {
		r.Small = cluster.EchoHeard
	}
	if r.TCP == cluster.EchoHeard && r.Small == cluster.EchoLost {
		// A frozen member, or one with another key, accepts connections too. UDP is to blame only if it answers on one.
		switch look := p.look(ctx, member.Addr); {
		case look.Outcome == cluster.LookRead:
		case cluster.Expired(ctx):
			r.Small, r.Full = cluster.EchoUntried, cluster.EchoUntried
		default:
			r.TCP, r.TCPCause = cluster.EchoLost, fmt.Sprint("connected, but ", look.Failure.Message)
		}
	}
	return r
}

// together runs jobs side by side. A panic in one is raised again in the caller.
func together(jobs ...func()) {
	var running sync.WaitGroup
	bugs := make([]*cluster.Error, len(jobs))
	for i, job := range jobs {
		running.Go(func() { bugs[i] = cluster.Catch(job) })
	}
	running.Wait()
	if bug := cmp.Or(bugs...); bug != nil {
		panic(bug.Message)
	}
}

// each probes every item side by side, so the caller bounds their number.
func each[Item, Outcome any](ctx context.Context, items []Item, probe func(context.Context, Item) Outcome) []Outcome {
	outcomes, jobs := make([]Outcome, len(items)), make([]func(), len(items))
	for i, item := range items {
		jobs[i] = func() { outcomes[i] = probe(ctx, item) }
	}
	together(jobs...)
	return outcomes
}
