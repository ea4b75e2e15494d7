package simulation

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

// awaitHealing holds property 5. It ends as soon as the world is at rest and
// nothing is owed by any watcher.
func (f *fleet) awaitHealing() {
	calm := time.Now()
	watchers := slices.DeleteFunc(slices.Clone(f.hosts), func(h *host) bool { return h.watcher == nil })
	var healing []*host
	for _, h := range watchers {
		if f.owed(h, f.began) != "" {
			healing = append(healing, h)
		}
	}

	owes := func(h *host) bool { return f.owed(h, calm) != "" }
	for time.Since(calm) < healingLimit && (!f.world.Settled() || slices.ContainsFunc(watchers, owes)) {
		time.Sleep(3 * time.Second)
	}

	for _, h := range watchers {
		report, _ := h.watcher.latest()
		switch debt := f.owed(h, calm); {
		case debt != "":
			f.fail(watchersHeal, "%s after the faults, %s %s", healingLimit, h.agent, debt)
		case report.Joined && slices.Contains(healing, h):
			f.count(watcherHealed)
		case !report.Joined && slices.ContainsFunc(f.addresses(h), func(addr netip.AddrPort) bool {
			return h.joinable(addr) && h.watcher.hasRefused(addr)
		}):
			f.count(mergeRemembered)
		}
	}
}

// owed says what a watcher has yet to do, or returns "". Only a report made
// after since counts.
func (f *fleet) owed(h *host, since time.Time) string {
	state := h.agent.State(h.policy.Pool)
	if !state.Running {
		return "" // it lost a name conflict, and only a restart helps
	}
	addresses := f.addresses(h)
	var members, own int
	for _, addr := range addresses {
		behind := h.agent.Behind(addr)
		others := slices.DeleteFunc(slices.Clone(behind), func(there *memcluster.Agent) bool { return there == h.agent })
		switch {
		case len(behind) == 1 && len(others) == 0:
			own++
		case len(others) > 0 && !slices.ContainsFunc(others, func(there *memcluster.Agent) bool {
			return !h.canPairWith(there) || !slices.Contains(state.Alive, there)
		}):
			// Without the key, a load balancer into the agent's own pool looks like any stranger.
			if addr != balancer || !h.keyless {
				members++
			}
		}
	}

	need := max(1, int(h.policy.Require))
	if h.policy.Require == join.RequireAll {
		need = len(addresses)
	}
	report, at := h.watcher.latest()
	if members > 0 && members+own >= need {
		everyNameResolves := len(f.neighbours) > 0 || !slices.Contains(h.targets, neighbourName)
		if (at.Before(since) || !report.Joined) && (everyNameResolves || h.policy.Require != join.RequireAll) {
			return "is in its targets' pool, but its watcher says: " + report.Message
		}
		return ""
	}
	if members > 0 && h.policy.Require == join.RequireAny || h.policy.Require == join.RequireServer && h.knowsAServer(state) {
		return ""
	}
	for _, addr := range addresses {
		if h.joinable(addr) && !h.watcher.hasRefused(addr) {
			return fmt.Sprintf("has not joined %s, and its watcher says: %s", addr, report.Message)
		}
	}
	return ""
}

func (h *host) knowsAServer(state memcluster.State) bool {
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
	own := sideOf(h.agent)
	guarded := h.policy.Pool == join.LAN && !h.policy.AllowMerge && own.established
	return !slices.ContainsFunc(outside, func(there *memcluster.Agent) bool {
		otherServers := len(serversInPool(there)) > 0 && !overlap(own.logs, logsInPool(there))
		return !h.canPairWith(there) || clash(pool, poolOf(there, h.policy.Pool)) || guarded && (otherServers || h.keyless)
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

func (p *process) latest() (join.Report, time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last, p.lastAt
}

func (p *process) hasRefused(addr netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused[addr]
}
