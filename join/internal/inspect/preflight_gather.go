package inspect

import (
	"cmp"
	"context"
	"hash/crc32"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
)

const (
	// preflightLooks bounds the targets' addresses that are read, and the visits to namesakes.
	preflightLooks = 32
	// snapshotLooks is how many of the snapshot's members are read even where another pool lists them.
	snapshotLooks = 8
	// From the last look-up on, these are the times for the looks and for all,
	// so that silent addresses delay a start by less than 2 s.
	lookTime = 1300 * time.Millisecond
	vetTime  = 1850 * time.Millisecond
)

// preflight gathers what diagnose.Start needs: first the pools, and then what
// would confirm any harm that they suggest.
type preflight struct {
	config   PreflightConfig
	prober   probe.Prober
	own      cluster.Gossip // where the agent will listen
	localIPs []netip.Addr
	facts    diagnose.Start
}

func (p *preflight) gather(ctx context.Context) {
	s := &p.facts
	s.AllowMerge, s.Follow, s.Starting = p.config.AllowMerge, p.config.Follow, p.config.Starting
	p.identify(ctx)
	stored := p.storedWays(ctx)
	all := cluster.First(discover.MaxTargets, slices.Concat(p.config.Targets, p.config.Offered))
	g := newGatherer(ctx, &p.prober, &s.Survey, &round.Config{Targets: all, Resolver: p.config.Resolver})
	defer g.close()
	g.startLooking(ctx, gossip.Access{})
	resolved := p.look(ctx, g, stored)
	s.Unresolved = append(g.unresolved(), g.dropped()...)
	if s.Sort(); len(s.Pools) == 0 && len(s.Looks) == 0 {
		return
	}

	briefly, cancel := context.WithDeadline(ctx, resolved.Add(vetTime))
	defer cancel()
	rivals := cluster.First(preflightLooks, slices.DeleteFunc(s.RivalAddresses(), p.isOwn))
	cluster.Together(
		func() { p.visit(briefly, rivals) },
		func() { p.readLog(ctx) },
		func() {
			if len(s.Pools) > 1 || s.Self.IsServer() || len(s.Past) > 0 {
				g.askServers(briefly)
			}
		},
	)
}

// look reads the pools while the targets resolve. It gives the time of the last answer.
func (p *preflight) look(ctx context.Context, g *gatherer, stored []diagnose.Way) (resolved time.Time) {
	s, resolved := &p.facts, time.Now()
	lookupsEnd := resolved.Add(time.Hour)
	if deadline, has := ctx.Deadline(); has {
		lookupsEnd = resolved.Add(time.Until(deadline) * 7 / 10) // a silent name server must leave time for the rest
	}
	for {
		if g.list.Update(cmp.Or(p.config.Port, p.own.Bind.Port()), false) {
			s.Ways, resolved = append(p.targetWays(g), stored...), time.Now()
			p.want(g)
		}
		end := resolved.Add(lookTime)
		resolving := g.list.Resolving > 0 && time.Now().Before(lookupsEnd)
		if resolving {
			end = lookupsEnd
		}
		if cluster.Expired(ctx) || !resolving && (len(g.wanted) == 0 || !time.Now().Before(end)) {
			return resolved
		}
		for _, look := range g.await(ctx, time.Until(end)) {
			if s.Add(look); look.Outcome == cluster.LookRead {
				p.want(g)
			}
		}
	}
}

// want leaves out the members of a large snapshot that a pool has accounted for.
func (p *preflight) want(g *gatherer) {
	var targets, members int
	spared := map[netip.AddrPort]bool{}
	for _, way := range p.facts.Ways {
		if way.Source != diagnose.InSnapshot {
			if targets++; targets <= preflightLooks {
				g.want(way.Addr)
				spared[way.Addr] = false
			}
		} else if members++; members <= snapshotLooks || !p.facts.Accounts(way) {
			g.want(way.Addr)
		} else if _, isTarget := spared[way.Addr]; !isTarget {
			spared[way.Addr] = true
		}
	}
	g.wanted = slices.DeleteFunc(g.wanted, func(addr netip.AddrPort) bool { return spared[addr] })
}

func (p *preflight) targetWays(g *gatherer) (ways []diagnose.Way) {
	for _, answer := range g.list.Answers {
		source := diagnose.Offered
		if slices.Contains(p.config.Targets, answer.Target) {
			source = diagnose.RetryJoin
		}
		for _, endpoint := range answer.Endpoints {
			ways = append(ways, diagnose.Way{Addr: g.list.AddrPort(endpoint), Source: source})
		}
	}
	slices.SortFunc(ways, func(a, b diagnose.Way) int { return cmp.Or(a.Addr.Compare(b.Addr), int(b.Source-a.Source)) })
	ways = slices.CompactFunc(ways, func(a, b diagnose.Way) bool { return a.Addr == b.Addr })
	return slices.DeleteFunc(ways, func(w diagnose.Way) bool { return p.isOwn(w.Addr) })
}

// storedWays are those in the written file and in the snapshot.
func (p *preflight) storedWays(ctx context.Context) (ways []diagnose.Way) {
	for _, addr := range p.config.Written {
		ways = append(ways, diagnose.Way{Addr: addr, Source: diagnose.Written})
	}
	s, c := &p.facts, &p.config
	snapshot, err := p.prober.Network.ReadSnapshot(ctx, c.Configured.DataDir, s.Self.Name, c.RejoinAfterLeave)
	if s.Past = snapshot.Past; err != nil {
		s.SnapshotUnread = err.Error()
	}
	// From a place of its own, so that a fleet which boots at once does not read the same few members.
	start := int(crc32.ChecksumIEEE([]byte(s.Self.Name)) >> 8)
	for i := range snapshot.Dials {
		member := snapshot.Dials[(start+i)%len(snapshot.Dials)]
		ways = append(ways, diagnose.Way{Addr: member.Addr, Source: diagnose.InSnapshot, Name: member.Name})
	}
	return slices.DeleteFunc(ways, func(w diagnose.Way) bool { return p.isOwn(w.Addr) })
}

func (p *preflight) readLog(ctx context.Context) {
	if !p.facts.Self.IsServer() {
		return
	}
	var err error
	if p.facts.Log, err = p.prober.Network.ReadRaftLog(ctx, p.config.Configured.DataDir); err != nil {
		p.facts.LogUnread = "its raft directory could not be read: " + err.Error()
	}
}

// visit looks at each member that has the agent's name or ID. Gossip
// shows a dead one as alive for a while, so only its own answer counts.
func (p *preflight) visit(ctx context.Context, addrs []netip.AddrPort) {
	if len(addrs) == 0 {
		return
	}
	// An agent that already runs may advertise an address that its files don't show.
	own := netip.AddrPortFrom(cmp.Or(p.prober.From, netip.AddrFrom4([4]byte{127, 0, 0, 1})), p.own.Bind.Port())
	cluster.Together(
		func() { p.facts.Visits = cluster.Each(ctx, addrs, p.prober.Look) },
		func() { p.facts.OwnPort = p.prober.Look(ctx, own) },
	)
}
