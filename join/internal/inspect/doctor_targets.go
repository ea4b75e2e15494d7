package inspect

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/targets"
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
		var problem *cluster.Error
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
		resolver[target] = sync.OnceValue(func() discover.Result { return e.config.Resolver.Resolve(ctx, target) })
	}
	config.Resolver, config.Random, config.OnRound = resolver, nil, nil
	return config
}

func (e *examination) lookAtTargets(ctx context.Context, config round.Config) *targetLooks {
	t := &e.facts.Targets
	var addrs []netip.AddrPort
	if t.Given {
		addrs = e.resolve(ctx, config)
	} else if !e.knowsAServer() && !e.gossipsViaGateways() {
		// After a missed key rotation, its old servers are all that the agent knows.
		for _, server := range cluster.MembersWhere(e.own.Members, func(m *cluster.Member) bool { return m.IsServer() && m.Status == cluster.StatusFailed }) {
			addrs = append(addrs, server.Addr)
		}
	}
	t.Looks = cluster.Each(ctx, cluster.First(targetsLookedAt, addrs), e.prober.Look)

	var found targetLooks
	for i, look := range t.Looks {
		servers := len(cluster.AliveServers(look.Members))
		if servers > 0 && look.Addr != e.facts.Self.In(config.Pool).Advertise && diagnose.Admission(&e.facts.Self, config.Pool, look) == nil &&
			(found.best == nil || servers > len(cluster.AliveServers(found.best.Members))) && t.Given {
			found.best = &t.Looks[i]
		}
	}
	return &found
}

func (e *examination) resolve(ctx context.Context, config round.Config) (addrs []netip.AddrPort) {
	config.Port = config.Configured.TargetPort(config.Port, &e.facts.Self, config.Pool) // so that the agent is not asked again
	joiner, err := round.New(ctx, config)
	if err != nil {
		e.abort = cluster.AsFailure(err, cluster.ReasonUsage)
		return nil
	}
	report := joiner.Resolve(ctx)
	if report.Reason == cluster.ReasonUsage || report.Reason == cluster.ReasonBug {
		e.abort = cluster.AsFailure(report.Err(), cluster.ReasonBug)
	}
	var dropped []diagnose.Problem
	for _, target := range report.Targets {
		if target.Error != "" && len(target.Addresses) == 0 {
			e.facts.Targets.Unresolved = append(e.facts.Targets.Unresolved, diagnose.Problem{Subject: target.Target, Reason: cluster.ReasonUnresolved, Detail: target.Error})
		}
		for _, address := range target.Addresses {
			if address.State == cluster.StateDropped {
				dropped = append(dropped, diagnose.Problem{Subject: address.Address.String(), Reason: cluster.ReasonNotAllowed, Detail: "it is outside --allow-cidr"})
			} else {
				addrs = append(addrs, address.Address)
			}
		}
	}
	if len(addrs) == 0 { // otherwise the filter does what it is for
		e.facts.Targets.Unresolved = append(e.facts.Targets.Unresolved, dropped...)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs)
}

// applyRule asks the join rule what it makes of the targets.
func (e *examination) applyRule(ctx context.Context, config round.Config) {
	if !e.facts.Targets.Given || e.facts.API != nil {
		return
	}
	config.Agent = e.reader()
	joiner, err := round.New(ctx, config)
	if err != nil {
		return // resolve reports it
	}
	report, t := joiner.Explain(ctx), &e.facts.Targets
	if !report.Joined {
		t.Verdict = cluster.AsFailure(report.Err(), cluster.ReasonBug)
	}
	for _, target := range report.Targets {
		for _, address := range target.Addresses {
			if address.State == cluster.StateRefused {
				t.Refusals = append(t.Refusals, diagnose.Problem{Subject: address.Address.String(), Reason: address.Reason, Detail: address.Detail})
			}
		}
	}
}
