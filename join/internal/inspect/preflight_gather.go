package inspect

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/gossip"
	"github.com/consul-join/consul-join/join/internal/probe"
)

// preflightLooks bounds the addresses that are looked at, and each kind of follow-up.
const preflightLooks = 32

// preflight gathers what diagnose.Start needs: first the targets' pools, and
// then what would confirm any harm that they suggest.
type preflight struct {
	config PreflightConfig
	prober probe.Prober

	mu    sync.Mutex // for facts, while targets resolve side by side
	taken map[netip.AddrPort]bool
	facts diagnose.Start
}

func (p *preflight) gather(ctx context.Context) {
	p.identify(ctx)
	p.facts.AllowMerge, p.taken = p.config.AllowMerge, map[netip.AddrPort]bool{}

	// A silent name server or address must leave time for the follow-ups.
	looking := ctx
	if deadline, has := ctx.Deadline(); has {
		var cancel context.CancelFunc
		looking, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	cluster.Each(looking, cluster.First(discover.MaxTargets, p.config.Targets), p.follow)
	slices.SortFunc(p.facts.Looks, func(a, b cluster.Look) int { return a.Addr.Compare(b.Addr) })

	rivals := cluster.First(preflightLooks, slices.DeleteFunc(p.facts.RivalAddresses(), p.isOwn))
	cluster.Together(
		func() { p.visit(ctx, rivals) },
		func() {
			p.facts.Log = p.searchLog(ctx)
			p.facts.Answers = cluster.Each(ctx, cluster.First(preflightLooks, p.facts.ServersToAsk()), p.prober.Ask)
		},
	)
}

// follow resolves one target, and looks at the addresses that no other has taken.
func (p *preflight) follow(ctx context.Context, target discover.Target) (done struct{}) {
	result := p.config.Resolver.Resolve(ctx, target)
	addrs := make([]netip.AddrPort, len(result.Endpoints))
	for i, endpoint := range result.Endpoints {
		addrs[i] = netip.AddrPortFrom(endpoint.IP, cmp.Or(endpoint.Port, p.config.Port, p.facts.Port))
	}
	looks := cluster.Each(ctx, p.take(addrs), p.prober.Look)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.facts.Looks = append(p.facts.Looks, looks...)
	if len(addrs) == 0 {
		cause := "it has no address that may be used"
		if result.Err != nil {
			cause = result.Err.Error()
		}
		p.facts.Unresolved = append(p.facts.Unresolved, diagnose.Problem{Subject: target.String(), Reason: cluster.ReasonUnresolved, Detail: cause})
	}
	return done
}

func (p *preflight) take(addrs []netip.AddrPort) (fresh []netip.AddrPort) {
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, addr := range addrs {
		switch {
		case p.taken[addr] || p.isOwn(addr):
		case len(p.taken) < preflightLooks:
			p.taken[addr], fresh = true, append(fresh, addr)
		default:
			p.facts.TooMany = true
		}
	}
	return fresh
}

// isOwn reports whether the agent will listen at an address, or advertise it.
func (p *preflight) isOwn(addr netip.AddrPort) bool {
	node, ip := p.config.Node, addr.Addr()
	if node == nil || addr.Port() != p.facts.Port {
		return false
	}
	everywhere := !node.Bind.IsValid() || node.Bind.IsUnspecified()
	return ip == node.Advertise || ip == node.Bind || everywhere && gossip.HostHas(ip)
}

// visit looks at each member that has the agent's name or ID. Gossip
// shows a dead one as alive for a while, so only its own answer counts.
func (p *preflight) visit(ctx context.Context, addrs []netip.AddrPort) {
	if len(addrs) == 0 {
		return
	}
	// An agent that already runs may advertise an address that its files don't show.
	own := p.prober.From
	if !own.IsValid() {
		own = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	cluster.Together(
		func() { p.facts.Visits = cluster.Each(ctx, addrs, p.prober.Look) },
		func() { p.facts.OwnPort = p.prober.Look(ctx, netip.AddrPortFrom(own, p.facts.Port)) },
	)
}
