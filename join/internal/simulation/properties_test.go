package simulation

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

type property int

const (
	readsNeverJoin property = iota + 1
	checkPredictsEnsure
	aloneIsNoSuccess
	neverMerges
	watchersHeal
	endsByDeadline
)

var claims = map[property]string{
	readsNeverJoin:      "check, explain, wait and resolve never join",
	checkPredictsEnsure: "ensure makes no join after a check that passed",
	aloneIsNoSuccess:    "an agent that is alone is not reported joined",
	neverMerges:         "an established agent never joins another cluster",
	watchersHeal:        "once faults stop, watchers end up joined",
	endsByDeadline:      "every command ends by its deadline",
}

// The premises. A run in which one never held has proved nothing of its property.
const (
	checkRanAlone     tally = "1: check ran on an agent that was alone"
	explainRanAlone   tally = "1: explain ran on an agent that was alone"
	resolveRanAlone   tally = "1: resolve ran on an agent that was alone"
	waitRanAlone      tally = "1: wait ran on an agent that was alone"
	ensureAfterCheck  tally = "2: ensure followed a check that passed, and nothing changed"
	roundEndedAlone   tally = "3: a round ended with the agent alone"
	sawAnotherCluster tally = "4: an established agent's round looked at another cluster"
	establishedJoined tally = "4: an established agent asked for a join"
	watcherHealed     tally = "5: a watcher was not joined as the faults stopped, and then was"
	ranToDeadline     tally = "6: a command ran until its deadline"
	watcherStopped    tally = "6: a watcher was stopped"
)

var premises = []tally{
	checkRanAlone, explainRanAlone, resolveRanAlone, waitRanAlone, ensureAfterCheck, roundEndedAlone,
	sawAnotherCluster, establishedJoined, watcherHealed, ranToDeadline, watcherStopped,
}

// The exemptions, which docs/reliability.md explains.
const (
	splitBalancer2  tally = "2, exempt: a load balancer led to several pools"
	pausedBackend   tally = "2, exempt: only some backends of a load balancer answered"
	answeredLate    tally = "2, exempt: DNS gave the address only after check had ended"
	aloneAllowed    tally = "3, stated case: --allow-alone, and the agent is a target"
	soleServer      tally = "3, stated case: a cluster of one server"
	splitBalancer4  tally = "4, exempt: a load balancer led to several pools"
	changedSince    tally = "4, exempt: the world changed between the look and the join"
	unreadablePeer  tally = "4, exempt: an unreadable stranger had a Raft peer's IP"
	unreadableAgain tally = "4, exempt: an unreadable address that was joined before had changed hands"
	unseenLog       tally = "4, exempt: the status API spoke for a server without a Raft log"
	alreadyFused    tally = "4, exempt: one of the side's own servers had gone over already"
	peersReplaced   tally = "4, exempt: most of the strangers had Raft peers' IPs"
	unrecognisable  tally = "5, exempt: nothing showed the servers there to be the side's own"
	peerMatches     tally = "5, stated case: there is a leader, and a target is a Raft peer"
	lostItsName     tally = "5, exempt: the agent lost a name conflict, and needs a restart"
	twinAlive       tally = "5, exempt: a target's pool had another agent with its name or node ID"
	balancerMoved   tally = "5, exempt: an unreadable load balancer that it had joined was pointed elsewhere"
	stillUnsure     tally = "5, stated case: a new server's pool has its servers, and never elects"
	mergeRemembered tally = "5, exempt: the watcher had refused the address as a merge"
)

const (
	// statusShelfLife and lookShelfLife are how old an answer may be, and still
	// excuse a join that the world has since made wrong.
	statusShelfLife = 1500 * time.Millisecond
	lookShelfLife   = 5 * time.Second
)

var ranAlone = map[command]tally{check: checkRanAlone, explain: explainRanAlone, resolve: resolveRanAlone, wait: waitRanAlone}

func (p *process) noteStart() {
	state := p.State(p.config.Pool)
	if premise, readOnly := ranAlone[p.command]; readOnly && state.Running && p.host.alone(state) {
		p.count(premise)
	}
}

// judgeJoin holds properties 1, 2 and 4 against a join that is about to be asked for.
func (p *process) judgeJoin(pool join.Pool, addr netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, readOnly := ranAlone[p.command]; readOnly {
		p.fail(readsNeverJoin, "%s on %s joined %s", p.command, p.Agent, addr)
	}
	if p.checkedAt == p.world.Version() {
		switch {
		case p.named[balancer] && !inOnePool(p.Behind(balancer)):
			p.count(splitBalancer2)
		case addr == balancer && !p.host.keyless && !p.looks[addr].read && len(p.Behind(addr)) > 0:
			p.count(pausedBackend)
		case !p.checked[addr]:
			p.count(answeredLate)
		default:
			p.fail(checkPredictsEnsure, "%s joined %s", p.Agent, addr)
		}
	}
	if pool == join.LAN && !p.config.AllowMerge {
		p.judgeMerge(addr)
	}
}

func (p *process) judgeMerge(addr netip.AddrPort) {
	own := sideOf(p.Agent)
	if !own.established {
		return
	}
	p.count(establishedJoined)
	behind := p.Behind(addr)
	stranger := slices.IndexFunc(behind, func(there *memcluster.Agent) bool {
		return p.host.canPairWith(there) && own.foreign(logsInPool(there))
	})
	if stranger < 0 {
		return
	}

	seen, peers := p.looks[addr], peersInPool(p.Agent)
	switch {
	case !inOnePool(behind):
		p.count(splitBalancer4)
	case !p.side.established && time.Since(p.side.at) < statusShelfLife,
		!p.side.foreign(seen.logs) && time.Since(seen.at) < lookShelfLife:
		p.count(changedSince)
	case p.peerless:
		p.count(unseenLog)
	case overlap(slices.Concat(peers, p.State(join.LAN).Failed), serversInPool(behind[stranger])):
		p.count(alreadyFused)
	case mostlyAt(serversInPool(behind[stranger]), memcluster.IPs(peers...)):
		p.count(peersReplaced)
	case !seen.read && slices.Contains(memcluster.IPs(peers...), addr.Addr()):
		p.count(unreadablePeer)
	case !seen.read && p.joined[addr]:
		p.count(unreadableAgain)
	default:
		p.fail(neverMerges, "%s, of cluster %v, joined %s, of cluster %v", p.Agent, own.logs, behind[stranger], logsInPool(behind[stranger]))
	}
}

// judgeRound holds property 3 against a round's report.
func (p *process) judgeRound(report join.Report) {
	for _, seen := range p.looks {
		if p.side.established && !p.config.AllowMerge && seen.at.After(p.lastAt) && p.side.foreign(seen.logs) {
			p.count(sawAnotherCluster)
			break
		}
	}
	if p.company {
		return
	}
	p.count(roundEndedAlone)
	if !report.Joined && report.Reason.ExitCode() != 0 {
		return
	}

	state := p.State(p.config.Pool)
	ownSide := []*memcluster.Agent{p.Agent}
	if p.config.Pool == join.WAN {
		ownSide = slices.Concat(ownSide, state.Alive, state.Failed, state.Left)
	}
	switch {
	case p.config.AllowAlone && p.names(ownSide):
		p.count(aloneAllowed)
	case p.leading && p.config.Pool == join.LAN && (p.named[balancer] || p.names(slices.Concat(ownSide, state.Failed, state.Left, state.Peers))):
		p.count(soleServer)
	default:
		p.fail(aloneIsNoSuccess, "%s on %s says: %s", p.command, p.Agent, report.Message)
	}
}

func (p *process) names(agents []*memcluster.Agent) bool {
	return slices.ContainsFunc(agents, func(agent *memcluster.Agent) bool { return p.named[p.host.gossipAddr(agent.IP())] })
}

// judgeEnd holds property 6 against a command that has just returned.
func (p *process) judgeEnd(ctx context.Context, report join.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checkedAt == p.world.Version() {
		p.count(ensureAfterCheck)
	}
	if report.Reason == join.ReasonBug {
		p.fail(endsByDeadline, "%s on %s panicked: %s", p.command, p.Agent, report.Message)
	}

	deadline, _ := ctx.Deadline()
	premise := ranToDeadline
	if p.command == watch {
		if p.signalled.IsZero() {
			p.fail(watchersHeal, "the watcher on %s stopped by itself", p.Agent)
			return
		}
		deadline, premise = p.signalled, watcherStopped
	}
	late := time.Since(deadline)
	if late >= 0 {
		p.count(premise)
	}
	if late > 0 {
		p.fail(endsByDeadline, "%s on %s ended %s late", p.command, p.Agent, late)
	}
}
