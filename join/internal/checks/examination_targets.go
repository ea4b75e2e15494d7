package checks

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

const targetsLookedAt = 16

// targetList is where the agent is told to join: the targets that were given, or else its retry_join.
type targetList struct {
	targets  []discover.Target
	resolver resolvedOnce
	whyNot   string // they are not examined, or not in full
}

// resolvedOnce lets doctor and the join rule share one look-up of each target.
type resolvedOnce map[discover.Target]func() discover.Result

func (r resolvedOnce) Resolve(_ context.Context, target discover.Target) discover.Result {
	return r[target]()
}

func (e *examination) listTargets(ctx context.Context) targetList {
	if e.gossip().ViaMeshGateways {
		return targetList{whyNot: viaGateways}
	}
	list := targetList{targets: e.Targets, resolver: resolvedOnce{}}
	if len(list.targets) == 0 {
		var problem *report.Error
		list.targets, problem = targets.AgentsOwn(&e.self, e.Pool)
		if len(e.gossip().RetryJoin) == 0 {
			list.whyNot = "no target was given, and no retry_join was found"
		} else if problem != nil {
			list.whyNot = problem.Message + "; " + problem.Hint
		}
	}
	if len(list.targets) > 0 && e.busy {
		list.whyNot = whoUnknown + ", so it is not known whether it may join the targets"
	}
	for _, target := range list.targets {
		list.resolver[target] = cluster.Once(func() discover.Result { return e.Resolver.Resolve(ctx, target) })
	}
	return list
}

// targetLooks is what was found at the targets.
type targetLooks struct {
	given      bool
	whyNot     string
	badInput   *report.Error
	unresolved []targets.Problem
	addrs      []netip.AddrPort // all that the targets gave
	// looks are at a few of the addresses or, without targets, at the agent's failed servers if it has no others.
	looks []cluster.Look
	pools observe.Pools
	// obstacles say why the pool at an address is the wrong one for the agent.
	obstacles map[netip.AddrPort]*report.Error
	best      *cluster.Look // the pool that the agent would join, if one was read
}

func (e *examination) lookAtTargets(ctx context.Context) *targetLooks {
	list := e.targetList()
	t := &targetLooks{given: len(list.targets) > 0, whyNot: list.whyNot, pools: observe.Pools{Kind: e.Pool}}
	var addrs []netip.AddrPort
	if t.given {
		e.resolveTargets(ctx, t)
		addrs = t.addrs
	} else if !e.knowsAServer() && !e.gossip().ViaMeshGateways {
		// After a missed key rotation, its old servers are all that the agent knows.
		isLost := func(m *cluster.Member) bool { return m.IsServer() && m.Status == cluster.StatusFailed }
		for _, server := range cluster.MembersWhere(e.own.Members, isLost) {
			addrs = append(addrs, server.Addr)
		}
	}
	t.looks = cluster.Each(ctx, cluster.First(targetsLookedAt, addrs), e.prober.Look)
	ownPorts := cluster.Self{LAN: e.self.LAN, WAN: e.self.WAN}
	for _, look := range t.looks {
		t.pools.Add(wording.Screen(look, &ownPorts, e.Pool))
	}
	t.pools.Sort()
	if len(t.pools.List) > 1 {
		t.pools.Ask(ctx, t.pools.Unasked(), e.prober.Ask)
		addOwnPeerIDs(&t.pools, &e.self)
	}
	t.obstacles = e.findTargetObstacles(ctx, t.looks)

	mostServers := 0
	for _, look := range t.looks {
		servers := len(cluster.AliveServers(look.Members))
		if t.given && servers > mostServers && look.Addr != e.gossip().Advertise && t.obstacles[look.Addr] == nil {
			t.best, mostServers = &look, servers
		}
	}
	isUnreached := func(l cluster.Look) bool { return l.Outcome == cluster.LookUnreached }
	if e.elsewhere && slices.ContainsFunc(t.looks, isUnreached) {
		t.looks, t.whyNot = slices.DeleteFunc(t.looks, isUnreached), notFromHere
	}
	return t
}

func (e *examination) resolveTargets(ctx context.Context, t *targetLooks) {
	lookups := targets.NewLookups(ctx)
	defer lookups.Close()
	port := cluster.TargetPort(&e.Profile, e.Port, &e.self, e.Pool)
	list := lookups.Begin(e.targetList().resolver.Resolve, e.targetList().targets, false)
	list.Update(port, false)
	for list.Resolving > 0 && !cluster.Expired(ctx) {
		targets.Await[struct{}](ctx, list, time.Hour, nil)
		list.Update(port, false)
	}
	t.badInput, t.unresolved = list.Check(false), list.Problems()
	for _, address := range list.Addresses {
		t.addrs = append(t.addrs, address.AddrPort)
	}
	slices.SortFunc(t.addrs, netip.AddrPort.Compare)
}

// ruleVerdict is what the join rule makes of the targets.
type ruleVerdict struct {
	failure  *report.Error // nil if the agent is joined
	refusals []targets.Problem
}

func (e *examination) askTheRule(ctx context.Context) (v ruleVerdict) {
	list := e.targetList()
	if len(list.targets) == 0 || e.apiFailure != nil {
		return v
	}
	explained := e.Explain(ctx, e.reader(), list.targets, list.resolver)
	if !explained.Joined {
		v.failure = report.AsFailure(explained.Err(), report.CodeBug)
	}
	for _, target := range explained.Targets {
		for _, a := range target.Addresses {
			if a.State == report.StateRefused {
				v.refusals = append(v.refusals, problemAt(a.Address, a.Reason, a.Detail))
			}
		}
	}
	return v
}

// findTargetObstacles says why each pool that was read is the wrong one for the agent, where it is. Files may
// leave out the agent's name or address, and gossip lists a dead agent as alive for a while. So
// without the agent's own word, a member with its name or node ID must be shown to be another agent.
func (e *examination) findTargetObstacles(ctx context.Context, looks []cluster.Look) map[netip.AddrPort]*report.Error {
	obstacles, isAnother := map[netip.AddrPort]*report.Error{}, map[cluster.Member]bool{}
	for _, look := range looks {
		if look.Outcome != cluster.LookRead {
			continue
		}
		summary := judge.Summarize(look, &e.self, e.Pool)
		_, rival := summary.Obstacle(&e.self, e.Pool)
		if rival != nil && e.apiFailure != nil {
			if _, visited := isAnother[*rival]; !visited {
				isAnother[*rival] = e.isAnotherAgent(ctx, *rival)
			}
			if !isAnother[*rival] {
				continue
			}
		}
		obstacles[look.Addr] = wording.Screen(look, &e.self, e.Pool).Failure
	}
	return obstacles
}

func (e *examination) isAnotherAgent(ctx context.Context, rival cluster.Member) bool {
	own := e.self.In(e.Pool)
	bindsEverywhere := !own.Bind.Addr().IsValid() || own.Bind.Addr().IsUnspecified()
	atOwnPort := bindsEverywhere && e.prober.HostHas(rival.Addr.Addr()) && rival.Addr.Port() == own.Bind.Port()
	if atOwnPort || rival.Addr == own.Advertise || rival.Addr == own.Bind {
		return false
	}
	ownPort := netip.AddrPortFrom(cmp.Or(e.prober.From, netip.AddrFrom4([4]byte{127, 0, 0, 1})), own.Bind.Port())
	looks := cluster.Each(ctx, []netip.AddrPort{rival.Addr, ownPort}, e.prober.Look)
	there, here := looks[0], looks[1]
	// An agent that runs lists itself at the address that it advertises, which its files may not show.
	runsAsAnother := here.Outcome == cluster.LookRead && !judge.AnswersAs(here, rival)
	isDown := here.Outcome != cluster.LookRead && e.stopped
	return judge.AnswersAs(there, rival) && (runsAsAnother || isDown)
}

// addOwnPeerIDs gives the judge the node IDs that a server's own agent has told, as check does.
func addOwnPeerIDs(pools *observe.Pools, self *cluster.Self) {
	for _, pool := range pools.List {
		for i := range pool.Answers {
			a := &pool.Answers[i]
			if a.Outcome == cluster.RPCAnswered && a.Server.ID == self.ID && a.Server.Addr == self.Addr {
				a.Raft.PeerIDs = append(a.Raft.PeerIDs, cluster.RaftOf(self.RaftPeers).PeerIDs...)
			}
		}
	}
}
