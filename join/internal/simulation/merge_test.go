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
			if limit != changedSinceLook && !p.host.keyless && p.Config().RPC != memcluster.MutualTLSHidden {
				p.count(withinReach)
			}
		} else {
			p.fail(neverMerges, "%s, with logs %v, joined %s, with %v; it has the key: %t, may ask on RPC: %t, looks new: %t",
				p.Agent, own.logs(), there, theirs.logs(), !p.host.keyless, p.Config().RPC != memcluster.MutualTLSHidden, p.State(cluster.LAN).LooksNew)
		}
		return
	}
}

// limitOfKnowledge says why no rule could have known better than to make a join that merges.
func (p *process) limitOfKnowledge(addr netip.AddrPort, there *memcluster.Agent, own, theirs side) tally {
	seen := p.looks[addr]
	mayAsk := p.Config().RPC != memcluster.MutualTLSHidden
	switch {
	case len(own.held) == 0 && !p.passesOverAPause(seen):
		return orphanJoined
	case !mayAsk && p.host.hasHeardOf(addr):
		return orphanJoined // it went over earlier, and now meets an old server of its own
	case p.changedSince(seen, own, theirs):
		return changedSinceLook
	case len(theirs.held) == 0 && there.State(cluster.LAN).LooksNew, p.State(cluster.LAN).LooksNew && !mayAsk && !p.Config().Server:
		return lookedNew
	case p.Config().Server && slices.ContainsFunc(p.sides, func(then side) bool { return !then.led }) && p.host.keyless && (!mayAsk || !there.Config().Server || addr == balancer):
		return readNothing
	case !mayAsk && !hasQuorum(p.Agent) && !hasQuorum(there):
		return bothShort
	}
	return ""
}

// passesOverAPause reports whether a look at a failed server would have shown it paused.
func (p *process) passesOverAPause(seen look) bool {
	state := p.State(cluster.LAN)
	return seen.read && !state.LooksNew && slices.ContainsFunc(state.Failed, func(server *memcluster.Agent) bool {
		last, looked := p.looks[server.LANAddr()]
		pausedSince := looked && !last.paused && time.Since(last.at) < roundShelfLife
		return server.Config().Server && server.State(cluster.LAN).Paused && p.world.Stalls(p.Agent, server.LANAddr()) && !pausedSince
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
