package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

// restartThroughGate has some servers each wait until it is safe to stop, and then restart.
func (f *fleet) restartThroughGate() {
	for _, h := range some(f.dice, f.servers()) {
		f.after(f.upTo(10*time.Second), func() { f.stopOnceSafe(h) })
	}
}

// restartBesideAFault is that, just as another server goes, comes or is cut off.
func (f *fleet) restartBesideAFault() {
	pick(f.dice, (*fleet).stopOne, (*fleet).replaceOne, (*fleet).moveOne, (*fleet).partition, (*fleet).reuseIP)(f)
	f.restartThroughGate()
}

func (f *fleet) stopOnceSafe(h *host) {
	p := f.newProcess(h, wait, f.fork())
	p.condition = await.Condition{SafeToStop: true}
	timeout, opened := f.upTo(10*time.Second), false
	f.meanwhile(func() {
		ctx, cancel := context.WithTimeout(f.ctx, timeout)
		defer cancel()
		opened = p.run(ctx).Joined
	}, func() {
		if opened && slices.Contains(f.hosts, h) {
			f.events++
			f.stop(h, (*memcluster.Agent).Crash)
		}
	})
}

// noteQuorum keeps the last moment at which the gate would have been right to open.
func (p *process) noteQuorum() {
	if hasQuorumWithout(p.Agent) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.safeAt = time.Now()
	}
}

// judgeGate holds property 13 against a wait for --safe-to-stop that has just ended.
func (p *process) judgeGate(opened bool) {
	switch safe := hasQuorumWithout(p.Agent); {
	case !holdsOwnLog(p.Agent):
	case opened && safe:
		p.count(gateOpened)
	case !opened && !safe:
		p.count(gateStayedShut)
	case opened && time.Since(p.safeAt) < gateShelfLife:
		p.count(changedSinceRollCall)
	case opened:
		p.fail(gateKeepsQuorum, "the gate opened for %s, whose cluster has the voters %v", p.Agent,
			p.State(report.LAN).Voters)
	}
}

// hasQuorumWithout reports whether most voters of a server's cluster are other servers, which hold its log and reach
// each other.
func hasQuorumWithout(server *memcluster.Agent) bool {
	state := server.State(report.LAN)
	others := cluster.Where(state.Voters, func(voter *memcluster.Agent) bool {
		return voter != server && voter.State(report.LAN).Cluster == state.Cluster
	})
	return slices.ContainsFunc(others, func(one *memcluster.Agent) bool {
		return 2*len(cluster.Where(others, one.Reaches)) > len(state.Voters)
	})
}
