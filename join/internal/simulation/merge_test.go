package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// judgeMerge holds properties 4 and 12 against a join that is about to be asked for.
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
		broken := neverMerges
		if holdsOwnLog(p.Agent) {
			broken = serverKeepsToItsRaft
		}
		if excuse := p.excuseForMerge(addr, there, own, theirs); excuse != "" {
			p.count(excuse)
		} else {
			p.fail(broken, "%s, with logs %v, joined %s, with %v; it has the key: %t, may ask on RPC: %t",
				p.Agent, own.logs(), there, theirs.logs(), !p.host.keyless, p.Config().RPC != memcluster.MutualTLSHidden)
		}
		return
	}
}

// excuseForMerge names what happened in the world, if that is one of the things that no rule can prevent.
func (p *process) excuseForMerge(addr netip.AddrPort, there *memcluster.Agent, own, theirs side) tally {
	seen, state := p.looks[addr], p.State(report.LAN)
	hasNoData := len(own.held) == 0
	knowsACluster := slices.ContainsFunc(slices.Concat(state.Alive, state.Failed), func(member *memcluster.Agent) bool {
		return holdsOwnLog(member.Current())
	})
	switch {
	case hasNoData && !knowsACluster && !p.isRejoining(theirs):
		return followedWrongTargets
	case hasNoData && knowsACluster && p.hasLostItsServers() && p.mayHaveMovedOn(seen, there):
		return clientsMoved
	case !hasNoData && len(theirs.held) == 0 && there.State(report.LAN).LooksNew:
		return clientsMoved // those in that pool, whose servers are down
	case p.changedSince(seen, own, theirs):
		return changedSinceLook
	case aServerWentOver(p.Agent, there), aServerWentOver(there, p.Agent), p.hadAPeerThatWentOver(there):
		return peerTookItsID
	case overlap(cluster.Where(state.Pool, isRunning), poolOf(there, report.LAN)):
		return alreadyMerging
	}
	return ""
}

// isRejoining reports whether Serf is on its way to another cluster than theirs, at an address that has been
// answering, and that consul-join has the key for.
func (p *process) isRejoining(theirs side) bool {
	return !p.host.keyless && slices.ContainsFunc(p.State(report.LAN).Rejoining, func(addr netip.AddrPort) bool {
		return !p.wasGoneAtTheLook(addr) && slices.ContainsFunc(p.Behind(addr), func(there *memcluster.Agent) bool {
			return p.host.canPairWith(there) && p.fleet.apart(side{held: logsInPool(there)}, theirs)
		})
	})
}

// wasGoneAtTheLook reports whether no server's log was behind an address when this round dialled it.
func (p *process) wasGoneAtTheLook(addr netip.AddrPort) bool {
	dialled, has := p.dials[addr]
	return has && time.Since(dialled.at) < roundShelfLife && !dialled.hadServer
}

// hasLostItsServers reports whether each server that the agent lists as failed is gone from its address: neither
// running nor paused there. One that the agent lists as alive may be gone too.
func (p *process) hasLostItsServers() bool {
	return p.host.keyless || !slices.ContainsFunc(p.State(report.LAN).Failed, func(server *memcluster.Agent) bool {
		addr, state := server.LANAddr(), server.State(report.LAN)
		isThere := slices.Contains(p.Behind(addr), server) || state.Paused && p.world.Stalls(p.Agent, addr)
		return state.Cluster != 0 && isThere && !p.wasGoneAtTheLook(addr)
	})
}

// mayHaveMovedOn keeps the excuse from a client that has lost its servers and walks into a living stranger.
func (p *process) mayHaveMovedOn(seen look, there *memcluster.Agent) bool {
	isFailedServer := slices.ContainsFunc(p.State(report.LAN).Failed, isServer)
	return !isFailedServer || seen.mayFollow || p.mayFollow(there)
}

// mayFollow reports whether another agent's pool could be the replacement of this one's servers: it has no log, or no
// client, or has had a member of this pool. --follow any says that it is.
func (p *process) mayFollow(there *memcluster.Agent) bool {
	own, theirs := p.State(report.LAN), there.State(report.LAN)
	isKnown := func(other *memcluster.Agent) bool {
		return slices.ContainsFunc(slices.Concat(own.Alive, own.Failed, own.Left), func(a *memcluster.Agent) bool {
			return a.Name() == other.Name() && a.Config().NodeID == other.Config().NodeID
		})
	}
	listsIt := slices.ContainsFunc(slices.Concat(theirs.Alive, theirs.Failed), func(a *memcluster.Agent) bool {
		return a.Name() == p.Name()
	})
	hasNoClient := !slices.ContainsFunc(theirs.Pool, isClient)
	return p.host.policy.Follow == policy.FollowAny ||
		!p.host.keyless && (len(theirs.Logs) == 0 || hasNoClient || listsIt || slices.ContainsFunc(theirs.Pool, isKnown))
}

// hadAPeerThatWentOver goes by the peers that the agent had a moment ago, when the rule was told of them.
func (p *process) hadAPeerThatWentOver(there *memcluster.Agent) bool {
	return slices.ContainsFunc(p.sides, func(then side) bool {
		return time.Since(then.at) < sideShelfLife && haveGoneOver(then.peers, then.held, there)
	})
}

// aServerWentOver reports whether a server of one agent's side has lost its log, and has its node ID in the other's
// pool. Where the side runs a log, only its present peers count.
func aServerWentOver(from, to *memcluster.Agent) bool {
	state := from.State(report.LAN)
	servers := presentPeers(from)
	if len(state.Logs) == 0 {
		servers = cluster.Where(slices.Concat(state.Alive, state.Failed, state.Left), isServer)
	}
	return haveGoneOver(servers, state.Logs, to)
}

// presentPeers are those in the latest configuration of any server in an agent's pool.
func presentPeers(agent *memcluster.Agent) (peers []*memcluster.Agent) {
	for _, server := range serversInPool(agent) {
		peers = union(peers, server.State(report.LAN).Peers)
	}
	return peers
}

// haveGoneOver reports whether another agent's pool has the node ID of one of the servers, without any of their logs.
func haveGoneOver(servers []*memcluster.Agent, logs []int, to *memcluster.Agent) bool {
	return slices.ContainsFunc(union(serversInPool(to), presentPeers(to)), func(other *memcluster.Agent) bool {
		hasItsID := func(server *memcluster.Agent) bool { return server.Config().NodeID == other.Config().NodeID }
		log := other.State(report.LAN).Cluster
		return log != 0 && !slices.Contains(logs, log) && slices.ContainsFunc(servers, hasItsID)
	})
}

// changedSince reports whether the join was harmless a moment ago, when the rule was told of each side.
func (p *process) changedSince(seen look, own, theirs side) bool {
	wasHarmless := func(then side) bool { return !p.fleet.apart(own, then) }
	if time.Since(seen.at) < lookShelfLife && slices.ContainsFunc(seen.sides, wasHarmless) {
		return true
	}
	return slices.ContainsFunc(p.sides, func(then side) bool {
		gainedALog := len(then.held) == 0 && len(own.held) > 0
		return time.Since(then.at) < sideShelfLife && (gainedALog || !p.fleet.apart(then, theirs))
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
			if holdsOwnLog(p.Agent) {
				p.count(serverSawAnotherRaft)
			}
			return
		}
	}
}
