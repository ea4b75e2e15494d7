package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
)

// judgeMerge holds property 4 against a join that is about to be asked for.
func (p *process) judgeMerge(addr netip.AddrPort) {
	own := p.fleet.sideOf(p.Agent)
	if len(own.held) > 0 {
		p.count(joinedWithALog)
	}
	for _, there := range p.Behind(addr) {
		theirs := p.fleet.sideOf(there)
		if !p.host.canPairWith(there) || !p.fleet.apart(own, theirs) {
			continue
		}
		if limit := p.limitOfKnowledge(addr, there, own, theirs); limit != "" {
			p.count(limit)
		} else {
			p.fail(neverMerges, "%s, with logs %v, joined %s, with %v; it has the key: %t, may ask on RPC: %t, looks new: %t",
				p.Agent, own.logs(), there, theirs.logs(), !p.host.keyless, p.Config().RPC != memcluster.MutualTLSHidden,
				p.State(cluster.LAN).LooksNew)
		}
		return
	}
}

// limitOfKnowledge says why no rule could have known better than to make a join that merges.
func (p *process) limitOfKnowledge(addr netip.AddrPort, there *memcluster.Agent, own, theirs side) tally {
	seen := p.looks[addr]
	switch {
	case len(own.held) == 0 && p.showsNoPast(),
		len(own.held) > 0 && len(theirs.held) == 0 && there.State(cluster.LAN).LooksNew:
		return consulWillDial
	case len(own.held) == 0 && !p.passesOverAPause(seen) && (seen.replaces || p.mayFollow(there)):
		return orphanFollowed
	case p.changedSince(seen, own, theirs):
		return changedSinceLook
	}
	return ""
}

// showsNoPast reports whether the agent has no trace of a leader: in its clock, its snapshot or its failed servers.
func (p *process) showsNoPast() bool {
	state := p.State(cluster.LAN)
	servers := slices.DeleteFunc(slices.Concat(poolOf(p.Agent, cluster.LAN), state.Failed), isClient)
	hadEnough := slices.ContainsFunc(state.Failed, func(a *memcluster.Agent) bool { return !isClient(a) }) &&
		slices.ContainsFunc(servers, func(a *memcluster.Agent) bool {
			return a.Config().BootstrapExpect > 0 && a.Config().BootstrapExpect <= len(servers)
		})
	return state.LooksNew && !hadEnough
}

// mayFollow reports whether the orphan's row permits the pool of another agent.
func (p *process) mayFollow(there *memcluster.Agent) bool {
	own, theirs, forgotten := p.State(cluster.LAN), there.State(cluster.LAN), map[string]bool{}
	isKnown := func(other *memcluster.Agent) bool {
		return isClient(other) && forgotten[other.Name()] ||
			slices.ContainsFunc(slices.Concat(own.Alive, own.Failed, own.Left), func(a *memcluster.Agent) bool {
				return a.Name() == other.Name() && a.Config().NodeID == other.Config().NodeID
			})
	}
	pool := poolOf(there, cluster.LAN)
	listsIt := slices.ContainsFunc(slices.Concat(theirs.Alive, theirs.Failed), func(a *memcluster.Agent) bool {
		return a.Name() == p.Name()
	})
	return p.host.policy.Follow == cluster.FollowAny || !p.host.keyless &&
		(len(logsInPool(there)) == 0 || !slices.ContainsFunc(pool, isClient) || listsIt || slices.ContainsFunc(pool, isKnown))
}

// passesOverAPause reports whether a look at a failed server would have shown it paused.
func (p *process) passesOverAPause(seen look) bool {
	state := p.State(cluster.LAN)
	return seen.read && !state.LooksNew && slices.ContainsFunc(state.Failed, func(server *memcluster.Agent) bool {
		last, looked := p.looks[server.LANAddr()]
		pausedSince := looked && !last.paused && time.Since(last.at) < roundShelfLife
		return server.Config().Server && server.State(cluster.LAN).Paused && p.world.Stalls(p.Agent, server.LANAddr()) &&
			!pausedSince
	})
}

// changedSince reports whether the join was harmless a moment ago, when the rule was told of each side.
func (p *process) changedSince(seen look, own, theirs side) bool {
	if time.Since(seen.at) < lookShelfLife && slices.ContainsFunc(seen.sides, func(then side) bool { return !p.fleet.apart(own, then) }) {
		return true
	}
	return slices.ContainsFunc(p.sides, func(then side) bool {
		return time.Since(then.at) < sideShelfLife && (len(then.held) == 0 && len(own.held) > 0 || !p.fleet.apart(then, theirs))
	})
}

// noteStrangers counts the premise that the rule had another cluster before it.
func (p *process) noteStrangers() {
	if len(p.sides) == 0 || len(p.sides[0].held) == 0 || p.config.AllowMerge {
		return
	}
	for _, seen := range p.looks {
		if seen.at.After(p.lastAt) && len(seen.sides) > 0 && p.fleet.apart(p.sides[0], seen.sides[0]) {
			p.count(sawAnotherCluster)
			return
		}
	}
}
