package observe

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
)

// Gatherer reads the pools at many addresses, while the targets are still resolving.
// Only one goroutine may call it.
type Gatherer struct {
	targets *targets.List
	looker  *gossip.Looker
}

// NewGatherer completes access with the prober's way to dial, and its keys. The caller must Close it.
func (p *Prober) NewGatherer(ctx context.Context, list *targets.List, access gossip.Access) *Gatherer {
	access.Keys = p.Keys
	access.Dial = func(ctx context.Context, addr netip.AddrPort) (gossip.Conn, error) {
		return p.Network.Dial(ctx, p.From, addr)
	}
	return &Gatherer{targets: list, looker: gossip.NewLooker(ctx, access)}
}

// Next starts looks at the wanted addresses, in their order, and gives those that end. It returns as soon as
// anything happens, be it a connection or the end of a look-up, and after patience at the latest.
// An address that is still wanted after its look has ended is looked at again.
func (g *Gatherer) Next(ctx context.Context, wanted []netip.AddrPort, patience time.Duration) []cluster.Look {
	return g.next(ctx, g.looker.Advance(wanted, true), patience)
}

// NextInTurn is Next for a caller that may need only one of the pools, so that they are read one at a time.
func (g *Gatherer) NextInTurn(ctx context.Context, wanted []netip.AddrPort, patience time.Duration) []cluster.Look {
	return g.next(ctx, g.looker.Advance(wanted, false), patience)
}

func (g *Gatherer) next(ctx context.Context, nextTurn, patience time.Duration) []cluster.Look {
	if nextTurn > 0 {
		patience = min(patience, nextTurn)
	}
	event, happened := targets.Await(ctx, g.targets, patience, g.looker.Events())
	if !happened {
		return nil
	}
	return g.looker.Take(event)
}

// Connected gives the addresses that have accepted a connection, and whose look has not ended.
func (g *Gatherer) Connected() map[netip.AddrPort]bool { return g.looker.Connected() }

// Close ends every look that is under way.
func (g *Gatherer) Close() { g.looker.Close() }
