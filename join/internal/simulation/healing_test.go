package simulation

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// awaitHealing holds property 5. It ends as soon as the world is at rest and
// nothing is owed by any watcher.
func (f *fleet) awaitHealing() {
	calm := time.Now()
	watchers := slices.DeleteFunc(slices.Clone(f.hosts), func(h *host) bool { return h.watcher == nil })
	var healing []*host
	for _, h := range watchers {
		if debt, _ := f.owed(h, f.began); debt != "" {
			healing = append(healing, h)
		}
	}

	owes := func(h *host) bool {
		twinsLead, exception := f.owedToTheTwin(h)
		debt, _ := f.owed(h, calm)
		return twinsLead != "" || debt != "" && exception == ""
	}
	for time.Since(calm) < healingLimit && (!f.world.Settled() || slices.ContainsFunc(watchers, owes)) {
		time.Sleep(3 * time.Second)
	}

	for _, h := range watchers {
		result, _ := h.watcher.latest()
		twinsLead, exception := f.owedToTheTwin(h)
		if twinsLead != "" {
			f.fail(neverWorse, "%s after the faults, %s %s", healingLimit, h.agent, twinsLead)
		}
		debt, excuse := f.owed(h, calm)
		switch {
		case exception != "":
			f.count(exception)
		case debt != "":
			f.fail(watchersHeal, "%s after the faults, %s %s", healingLimit, h.agent, debt)
		case excuse != "":
			f.count(excuse)
		case result.Joined && slices.Contains(healing, h):
			f.count(watcherHealed)
		}
	}
}

// owed says what a watcher has yet to do, or else why it need not. Only a
// report made after since counts.
func (f *fleet) owed(h *host, since time.Time) (debt string, excuse tally) {
	state := h.agent.State(h.policy.Pool)
	if !state.Running {
		return "", nameTaken
	}
	result, at := h.watcher.latest()
	addresses := f.addresses(h)
	owes := func(debt string) (string, tally) {
		if slices.Contains([]report.Code{report.CodeNameConflict, report.CodeNodeIDConflict,
			report.CodeNotListed}, result.Reason) && (f.hasTwin(h) || h.keyless && state.NameInUse ||
			state.Leader != nil && !state.Leader.State(report.LAN).Running) {
			return "", nameTaken
		}
		if result.Reason == report.CodeNotListed && h.lacksFiles() && state.Leader != nil &&
			!slices.Contains(state.Leader.State(report.LAN).Alive, h.agent) {
			return "", filesHidden // the report is right, and only the leader's address speaks for a join
		}
		return debt + result.Message, ""
	}
	members, own := h.matches(addresses, state)

	need := max(1, int(h.policy.Require))
	if h.policy.Require == policy.RequireAll {
		need = len(addresses)
		if len(f.neighbours) == 0 && slices.Contains(h.targets, neighbourName) {
			need++ // a name that does not exist
		}
	}
	if members > 0 && members+own >= need || h.policy.Require == policy.RequireServer && h.knowsAServer(state) {
		if at.Before(since) || !result.Joined {
			return owes("is in its targets' pool, but its watcher says: ")
		}
		return "", ""
	}

	for _, addr := range addresses {
		if h.joinable(addr) {
			if excuse = h.excuse(addr, addresses, state); excuse == "" {
				return owes(fmt.Sprintf("has not joined %s, and its watcher says: ", addr))
			}
		}
	}
	return "", excuse
}

// matches counts the addresses that lead to other members, and to the agent itself.
func (h *host) matches(addresses []netip.AddrPort, state *memcluster.State) (members, own int) {
	outside := func(there *memcluster.Agent) bool {
		return there != h.agent && (!h.canPairWith(there) || !slices.Contains(state.Alive, there))
	}
	for _, addr := range addresses {
		switch behind := h.agent.Behind(addr); {
		case len(behind) == 0 || slices.ContainsFunc(behind, outside):
		case len(behind) == 1 && behind[0] == h.agent:
			own++
		case addr == balancer && h.keyless && !h.watcher.hasJoined(addr): // it looks like any stranger
		default:
			members++
		}
	}
	return members, own
}

// excuse says why an address may stay unjoined, although a join would do no harm.
func (h *host) excuse(addr netip.AddrPort, addresses []netip.AddrPort, state *memcluster.State) tally {
	result, _ := h.watcher.latest()
	isPeer := func(a netip.AddrPort) bool {
		return state.Leader != nil && slices.Contains(memcluster.IPs(state.Leader.State(report.LAN).Peers...), a.Addr())
	}
	joinedUnread := addr == balancer && h.keyless && h.watcher.hasJoined(addr)
	switch {
	case h.policy.Pool == report.WAN:
		return ""
	case h.watcher.hasRefused(addr):
		return mergeRemembered
	case result.Joined && len(state.Alive) > 0 && (slices.ContainsFunc(addresses, isPeer) || joinedUnread):
		return alreadyJoined
	case h.policy.AllowMerge:
	case len(logsInPool(h.agent)) == 0 && h.namesSeveralClusters(addresses):
		return clustersLevel
	case isCutOff(state) && !h.mayFollowAll(addr):
		return cutOffClient
	case h.lacksEvidence(addr, state) && h.lacksFiles():
		return filesHidden
	case h.lacksEvidence(addr, state):
		return noEvidence
	}
	return ""
}

// isCutOff reports whether an agent has seen its servers fail since its start, and has none with a log left.
func isCutOff(state *memcluster.State) bool {
	return len(state.Logs) == 0 && slices.ContainsFunc(state.Failed, isServer)
}

func (h *host) lacksFiles() bool {
	return h.keyless || h.agent.Config().RPC == memcluster.MutualTLSHidden
}

func (h *host) namesSeveralClusters(addresses []netip.AddrPort) bool {
	var logs []int
	for _, addr := range addresses {
		for _, there := range h.agent.Behind(addr) {
			if h.canPairWith(there) {
				logs = union(logs, logsInPool(there))
			}
		}
	}
	return len(logs) > 1
}

func (h *host) mayFollowAll(addr netip.AddrPort) bool {
	return !slices.ContainsFunc(h.agent.Behind(addr), func(there *memcluster.Agent) bool {
		return !h.watcher.mayFollow(there)
	})
}

// lacksEvidence reports whether the agent has no way to tell a harmless join from a merge.
func (h *host) lacksEvidence(addr netip.AddrPort, state *memcluster.State) bool {
	servers := serversInPool(h.agent)
	config := h.agent.Config()
	if len(logsInPool(h.agent)) > 0 {
		blind := h.keyless && (!config.Server || addr == balancer || config.RPC == memcluster.MutualTLSHidden)
		peersChanged := slices.ContainsFunc(h.agent.Behind(addr), func(there *memcluster.Agent) bool {
			return !slices.Equal(there.State(report.LAN).Peers, state.Peers)
		})
		// A server that the cluster has dropped comes back from its own side.
		dropped := !slices.ContainsFunc(servers, func(own *memcluster.Agent) bool {
			return overlap(own.State(report.LAN).Peers, h.agent.Behind(addr))
		})
		// Without an answer on RPC, only the leader's own peers are known to hold its log.
		if config.RPC == memcluster.MutualTLSHidden && !config.Server && state.Leader != nil {
			blind = blind || !overlap(state.Leader.State(report.LAN).Peers, h.agent.Behind(addr))
		}
		return blind || peersChanged && (h.keyless || dropped) || !h.keyless && !h.hasHeardOf(addr)
	}
	// A pool that has its servers and never elects may do so at any moment.
	stuck := slices.ContainsFunc(servers, func(server *memcluster.Agent) bool {
		expect := server.Config().BootstrapExpect
		return expect > 0 && expect <= len(servers)
	})
	return stuck || config.RPC == memcluster.MutualTLSHidden && (len(servers) > 1 || isCutOff(state))
}

// hasHeardOf reports whether every pool at an address has a server that the agent has ever listed, or has as a Raft peer.
func (h *host) hasHeardOf(addr netip.AddrPort) bool {
	state := h.agent.State(report.LAN)
	var ids []string
	for _, known := range slices.Concat(state.Alive, state.Failed, state.Left, state.Peers) {
		ids = append(ids, known.Config().NodeID)
	}
	return !slices.ContainsFunc(h.agent.Behind(addr), func(there *memcluster.Agent) bool {
		return !slices.ContainsFunc(serversInPool(there), func(server *memcluster.Agent) bool { return slices.Contains(ids, server.Config().NodeID) })
	})
}

// hasTwin reports whether another agent runs with this one's name or node ID.
func (f *fleet) hasTwin(h *host) bool {
	running := slices.DeleteFunc(slices.Clone(f.world.Agents()), f.isRetired)
	return clash([]*memcluster.Agent{h.agent}, running)
}

func (h *host) knowsAServer(state *memcluster.State) bool {
	return slices.ContainsFunc(state.Alive, func(other *memcluster.Agent) bool { return other.Config().Server && h.canPairWith(other) })
}

// addresses are what a host's targets stand for, now that DNS is right.
func (f *fleet) addresses(h *host) []netip.AddrPort {
	var addresses []netip.AddrPort
	for _, target := range h.watcher.config.Targets {
		var ips []netip.Addr
		switch text := target.String(); text {
		case serversName, serversName + ":8301", spareName:
			ips = memcluster.IPs(agentsOf(f.servers())...)
		case neighbourName:
			ips = memcluster.IPs(f.neighbours...)
		default:
			ips = []netip.Addr{f.world.Resolve(f.ctx, target).Endpoints[0].IP}
		}
		for _, ip := range ips {
			if addr := h.gossipAddr(ip); !slices.Contains(addresses, addr) {
				addresses = append(addresses, addr)
			}
		}
	}
	return addresses
}

// joinable reports whether an address leads out of the agent's pool, and only
// to pools that it could join without harm.
func (h *host) joinable(addr netip.AddrPort) bool {
	pool := poolOf(h.agent, h.policy.Pool)
	behind := h.agent.Behind(addr)
	outside := slices.DeleteFunc(slices.Clone(behind), func(there *memcluster.Agent) bool { return slices.Contains(pool, there) })
	if len(outside) == 0 || len(outside) < len(behind) && len(pool) > 1 {
		return false
	}
	own := logsInPool(h.agent)
	guarded := h.policy.Pool == report.LAN && !h.policy.AllowMerge && len(own) > 0
	return !slices.ContainsFunc(outside, func(there *memcluster.Agent) bool {
		// What has no log comes to a cluster from its own side.
		return !h.canPairWith(there) || clash(pool, poolOf(there, h.policy.Pool)) || guarded && !overlap(own, logsInPool(there))
	})
}

// clash reports whether two pools have different agents with one name or node ID.
func clash(these, those []*memcluster.Agent) bool {
	return slices.ContainsFunc(these, func(one *memcluster.Agent) bool {
		return slices.ContainsFunc(those, func(other *memcluster.Agent) bool {
			return one != other && (one.Name() == other.Name() || one.Config().NodeID == other.Config().NodeID)
		})
	})
}

func (p *process) latest() (report.Report, time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last, p.lastAt
}

func (p *process) hasRefused(addr netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused[addr]
}

func (p *process) hasJoined(addr netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.joined[addr]
}
