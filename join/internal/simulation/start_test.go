package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

// revive brings an agent up, through preflight where the host has that.
func (f *fleet) revive(h *host) {
	if !slices.Contains(f.hosts, h) || h.vetting {
		return
	}
	h.agent.Resume()
	// Once the faults have stopped, an operator starts it whatever preflight says.
	if h.vets && h.agent.State(report.LAN).Stopped && time.Since(f.began) < faultsLast {
		f.vet(h)
		return
	}
	h.agent.Start()
	f.mayRestartWatcher(h)
}

// mayRestartWatcher leaves most watchers running, with what they remember.
func (f *fleet) mayRestartWatcher(h *host) {
	if h.watcher != nil && f.percent(30) {
		f.startWatcher(h)
	}
}

// vet runs preflight while the faults go on, and starts the agent if that is clear.
func (f *fleet) vet(h *host) {
	a := attempt{began: time.Now(), events: f.events, twin: f.twinOf(h)}
	p := f.newProcess(h, preflight, f.fork())
	p.start.Starting = true
	if !h.retryJoins {
		p.start.Targets, p.start.Offered = nil, p.start.Targets
	}
	h.vetting = true
	f.meanwhile(func() { p.run(f.ctx) }, func() {
		h.vetting = false
		switch {
		case !slices.Contains(f.hosts, h):
		case !p.clearance.Clear:
			f.judgeRefusal(h, a, p)
			f.later(func() { f.revive(h) })
		case h.underRun:
			p.judgeStart()
			h.agent.Start()
			f.runWatcher(h, f.newProcess(h, watch, f.fork()).atDefaultPace(), 0)
			f.race(h, a)
		default:
			f.countDelay(a)
			p.judgeStart()
			h.agent.Start()
			f.mayRestartWatcher(h)
		}
	})
}

// judgeStart holds properties 10 and 12 against a start that preflight has cleared.
func (p *process) judgeStart() {
	dials := slices.Concat(p.fleet.snapshotDials(p.host), p.clearance.Addresses)
	if p.host.retryJoins {
		for _, addresses := range p.lastNamed {
			dials = append(dials, addresses...)
		}
	}
	// Each connection to a load balancer may end somewhere else.
	if p.host.policy.AllowMerge || slices.Contains(dials, balancer) {
		return
	}
	slices.SortFunc(dials, netip.AddrPort.Compare)
	if holdsOwnLog(p.Agent) {
		p.judgeServersStart(slices.Compact(dials))
	} else {
		p.judgeBridge(slices.Compact(dials))
	}
}

// judgeServersStart takes no word of preflight's on what it has vetted: a warning keeps no server out.
func (p *process) judgeServersStart(dials []netip.AddrPort) {
	own := side{held: []int{p.State(report.LAN).Cluster}}
	p.count(serverStartVetted)
	for _, addr := range dials {
		for _, there := range cluster.Where(p.Behind(addr), p.host.canPairWith) {
			if !p.fleet.apart(own, side{held: logsInPool(there)}) {
				continue
			}
			switch seen := p.looks[addr]; {
			case p.hasDialled(addr) && !seen.read:
				p.count(dialledUnread)
			case seen.read && !p.fleet.apart(own, side{held: seen.heldLogs()}):
				p.count(changedSinceVetting)
			case p.Config().RPC == memcluster.MutualTLSHidden:
				p.count(dialledUnasked)
			case haveGoneOver(p.State(report.LAN).Peers, own.held, there):
				p.count(peerTookItsID)
			default:
				p.fail(serverKeepsToItsRaft, "%s, with the log %v, will dial %s, with %v", p.Agent, own.held, there,
					logsInPool(there))
			}
			return
		}
	}
}

// judgeBridge asks whether an agent without a log would bring two others together.
func (p *process) judgeBridge(dials []netip.AddrPort) {
	var now, readable, then []side
	var answering []*memcluster.Agent
	for _, addr := range dials {
		for _, there := range cluster.Where(p.Behind(addr), p.host.canPairWith) {
			seen, held := p.looks[addr], side{held: logsInPool(there)}
			answering, now = append(answering, there), append(now, held)
			switch {
			case seen.read:
				readable, then = append(readable, held), append(then, side{held: seen.heldLogs()})
			case !p.hasDialled(addr):
				readable, then = append(readable, held), append(then, held)
			}
		}
	}
	p.count(startVetted)
	switch {
	case !p.fleet.anyApart(now):
	case p.fleet.areMerging(answering):
		p.count(alreadyMerging)
	case !p.fleet.anyApart(readable):
		p.count(dialledUnread)
	case !p.fleet.anyApart(then):
		p.count(changedSinceVetting)
	case p.Config().RPC == memcluster.MutualTLSHidden:
		p.count(dialledUnasked)
	case p.fleet.anyWentOver(answering), p.sawAPeerThatWentOver(answering):
		p.count(peerTookItsID)
	default:
		p.fail(clearStartIsSafe, "%s will dial %v", p.Agent, dials)
	}
}

func (f *fleet) anyApart(sides []side) bool {
	return slices.ContainsFunc(sides, func(one side) bool {
		return slices.ContainsFunc(sides, func(other side) bool { return f.apart(one, other) })
	})
}

func (f *fleet) anyWentOver(agents []*memcluster.Agent) bool {
	return slices.ContainsFunc(agents, func(from *memcluster.Agent) bool {
		return slices.ContainsFunc(agents, func(to *memcluster.Agent) bool {
			return f.apart(side{held: logsInPool(from)}, side{held: logsInPool(to)}) && aServerWentOver(from, to)
		})
	})
}

// sawAPeerThatWentOver goes by the peers that each server had when it was read.
func (p *process) sawAPeerThatWentOver(agents []*memcluster.Agent) bool {
	return slices.ContainsFunc(agents, func(from *memcluster.Agent) bool {
		return slices.ContainsFunc(p.looks[from.LANAddr()].sides, func(then side) bool {
			isThere := func(to *memcluster.Agent) bool { return haveGoneOver(then.peers, then.held, to) }
			return slices.ContainsFunc(agents, isThere)
		})
	})
}

// areMerging reports whether two of the agents are in pools with different logs that have a member in common.
func (f *fleet) areMerging(agents []*memcluster.Agent) bool {
	return slices.ContainsFunc(agents, func(one *memcluster.Agent) bool {
		return slices.ContainsFunc(agents, func(other *memcluster.Agent) bool {
			return f.apart(side{held: logsInPool(one)}, side{held: logsInPool(other)}) &&
				overlap(poolOf(one, report.LAN), poolOf(other, report.LAN))
		})
	})
}
