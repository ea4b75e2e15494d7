package inspect

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

const targetsLookedAt = 16

// targetLooks has the pool that the agent would join, if one was read.
type targetLooks struct{ best *cluster.Look }

// resolvedOnce lets doctor and the join rule share one look-up of each target.
type resolvedOnce map[discover.Target]func() discover.Result

func (r resolvedOnce) Resolve(_ context.Context, target discover.Target) discover.Result {
	return r[target]()
}

// targetConfig is the configuration with which the targets are examined.
func (e *examination) targetConfig(ctx context.Context) round.Config {
	config, t := e.config, &e.facts.Targets
	if e.gossipsViaGateways() {
		t.WhyNot = viaGateways
		return config
	}
	if len(config.Targets) == 0 {
		var problem *report.Error
		config.Targets, problem = targets.AgentsOwn(&e.facts.Self, config.Pool)
		if len(e.facts.Self.In(config.Pool).RetryJoin) == 0 {
			t.WhyNot = "none was given, and no retry_join is known"
		} else if problem != nil {
			t.WhyNot = problem.Message + "; " + problem.Hint
		}
	}
	if t.Given = len(config.Targets) > 0; t.Given && e.facts.Busy {
		t.WhyNot = "the agent did not say who it is, so whether it may join them is not known"
	}

	resolver := resolvedOnce{}
	for _, target := range config.Targets {
		resolver[target] = cluster.Once(func() discover.Result { return e.config.Resolver.Resolve(ctx, target) })
	}
	config.Resolver, config.Random, config.OnRound = resolver, nil, nil
	return config
}

func (e *examination) lookAtTargets(ctx context.Context, config round.Config) *targetLooks {
	t := &e.facts.Targets
	t.Pools = diagnose.Survey{Kind: config.Pool, Observer: cluster.Self{LAN: e.facts.Self.LAN, WAN: e.facts.Self.WAN}}
	g := newGatherer(ctx, &e.prober, &t.Pools, &config)
	defer g.close()
	var addrs []netip.AddrPort
	if t.Given {
		addrs = e.resolve(ctx, g, config.Configured.TargetPort(config.Port, &e.facts.Self, config.Pool))
		t.Addresses = addrs
	} else if !e.knowsAServer() && !e.gossipsViaGateways() {
		// After a missed key rotation, its old servers are all that the agent knows.
		isLost := func(m *cluster.Member) bool { return m.IsServer() && m.Status == cluster.StatusFailed }
		for _, server := range cluster.MembersWhere(e.own.Members, isLost) {
			addrs = append(addrs, server.Addr)
		}
	}
	t.Looks = cluster.Each(ctx, cluster.First(targetsLookedAt, addrs), e.prober.Look)
	for _, look := range t.Looks {
		t.Pools.Add(look)
	}
	if t.Pools.Sort(); len(t.Pools.Pools) > 1 {
		g.askServers(ctx)
		g.addOwnRaft(&e.facts.Self)
	}

	t.Obstacles = e.obstacles(ctx, t.Looks)
	var found targetLooks
	for i, look := range t.Looks {
		servers := len(cluster.AliveServers(look.Members))
		if servers > 0 && look.Addr != e.facts.Self.In(config.Pool).Advertise && t.Obstacles[look.Addr] == nil &&
			(found.best == nil || servers > len(cluster.AliveServers(found.best.Members))) && t.Given {
			found.best = &t.Looks[i]
		}
	}
	return &found
}

func (e *examination) resolve(ctx context.Context, g *gatherer, port uint16) (addrs []netip.AddrPort) {
	for g.list.Update(port, false); g.list.Resolving > 0 && !cluster.Expired(ctx); g.list.Update(port, false) {
		targets.Await[struct{}](ctx, g.list, time.Hour, nil)
	}
	if err := g.list.Check(false); err != nil {
		e.abort = err
	}
	e.facts.Targets.Unresolved = append(g.unresolved(), g.dropped()...)
	for _, address := range g.list.Addresses {
		addrs = append(addrs, address.AddrPort)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return addrs
}

// applyRule asks the join rule what it makes of the targets.
func (e *examination) applyRule(ctx context.Context, config round.Config) {
	if !e.facts.Targets.Given || e.facts.API != nil {
		return
	}
	config.Agent = e.reader()
	joiner, err := round.New(ctx, config)
	if err != nil {
		return // the joiner that doctor was given has passed the same checks
	}
	result, t := joiner.Explain(ctx), &e.facts.Targets
	if !result.Joined {
		t.Verdict = report.AsFailure(result.Err(), report.CodeBug)
	}
	for _, target := range result.Targets {
		for _, address := range target.Addresses {
			if address.State == report.StateRefused {
				t.Refusals = append(t.Refusals, diagnose.Problem{Subject: address.Address.String(), Reason: address.Reason, Detail: address.Detail})
			}
		}
	}
}
