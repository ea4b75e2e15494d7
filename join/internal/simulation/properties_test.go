package simulation

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	vetting "github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

type property int

const (
	readsNeverJoin property = iota + 1
	checkPredictsEnsure
	aloneIsNoSuccess
	neverMerges
	watchersHeal
	endsByDeadline
	confirmedIsListed
	commandsAgree
	accusesOnlyTwoLogs
	clearStartIsSafe
	neverWorse
	serverKeepsToItsRaft
	gateKeepsQuorum
	recoveryIsSafe
)

var claims = map[property]string{
	readsNeverJoin:       "only ensure and watch join",
	checkPredictsEnsure:  "ensure makes no join after a check that passed",
	aloneIsNoSuccess:     "an agent that is alone is not reported joined",
	neverMerges:          "no join brings two Raft logs together",
	confirmedIsListed:    "an agent that is reported joined and confirmed is listed by its cluster",
	watchersHeal:         "once faults stop, watchers end up joined",
	commandsAgree:        "check, doctor, survey and preflight agree",
	accusesOnlyTwoLogs:   "split_brain is said, and a start is stopped as a merge, only where there are two logs",
	clearStartIsSafe:     "a start that preflight cleared does not bring two other Raft logs together",
	neverWorse:           "an agent gets in wherever plain retry_join would without harm",
	serverKeepsToItsRaft: "a server never enters another Raft cluster through an address that answered",
	gateKeepsQuorum:      "the restart gate never opens where that stop would cost the quorum",
	recoveryIsSafe:       "peers.json is never offered where it would make a second leader, or give a vote to a stale log",
	endsByDeadline:       "every command ends by its deadline",
}

// The premises. A run in which one never held has proved nothing of its property.
const (
	checkRanAlone         tally = "1: check ran on an agent that was alone"
	explainRanAlone       tally = "1: explain ran on an agent that was alone"
	resolveRanAlone       tally = "1: resolve ran on an agent that was alone"
	waitRanAlone          tally = "1: wait ran on an agent that was alone"
	ensureAfterCheck      tally = "2: ensure followed a check that passed, and nothing changed"
	roundEndedAlone       tally = "3: a round ended with the agent alone"
	sawAnotherCluster     tally = "4: a round on a side with a log looked at another cluster"
	joinedWithALog        tally = "4: an agent on a side with a log asked for a join"
	watcherHealed         tally = "5: a watcher was not joined as the faults stopped, and then was"
	ranToDeadline         tally = "6: a command ran until its deadline"
	watcherStopped        tally = "6: a watcher was stopped"
	wasConfirmed          tally = "7: a round was confirmed"
	wasNotListed          tally = "7: a round ended with not_listed"
	commandsCompared      tally = "8: the four commands looked at a world that stood still"
	accused               tally = "9: a command said that there are two clusters"
	startVetted           tally = "10: preflight cleared the start of an agent without a log"
	racedTheTwin          tally = "11: an agent started under run, where plain Consul would get in through its targets"
	serverStartVetted     tally = "12: preflight cleared the start of a server with a log"
	serverSawAnotherRaft  tally = "12: a round on a server with a log looked at another cluster"
	gateOpened            tally = "13: the gate opened for a server"
	gateStayedShut        tally = "13: the gate stayed shut for a server that the quorum needed"
	recoveryOffered       tally = "14: doctor or survey offered a peers.json"
	recoveryWithheldAVote tally = "14: that file had a survivor without a vote"
)

var premises = []tally{
	checkRanAlone, explainRanAlone, resolveRanAlone, waitRanAlone, ensureAfterCheck, roundEndedAlone,
	sawAnotherCluster, joinedWithALog, watcherHealed, ranToDeadline, watcherStopped, wasConfirmed, wasNotListed,
	commandsCompared, accused, startVetted, racedTheTwin, serverStartVetted, serverSawAnotherRaft,
	gateOpened, gateStayedShut, recoveryOffered, recoveryWithheldAVote,
}

var ranAlone = map[command]tally{check: checkRanAlone, explain: explainRanAlone, resolve: resolveRanAlone, wait: waitRanAlone}

func (p *process) noteStart() {
	p.startedAt = time.Now()
	p.couldFoundARaft = p.start.Starting && p.wouldFoundARaft()
	if p.command == doctor || p.command == survey {
		p.atStart = p.fleet.now()
	}
	state := p.State(p.config.Pool)
	if premise, readOnly := ranAlone[p.command]; readOnly && state.Running && p.host.alone(state) {
		p.count(premise)
	}
}

// judgeJoin holds properties 1, 2 and 4 against a join that is about to be asked for.
func (p *process) judgeJoin(pool cluster.Pool, addr netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.command != ensure && p.command != watch {
		p.fail(readsNeverJoin, "%s on %s joined %s", p.command, p.Agent, addr)
	}
	if p.checkedAt == p.world.Version() {
		// The world is as it was, but a connection or a look-up may have led elsewhere.
		backendsAgree := inOnePool(append(p.Behind(balancer), p.Agent))
		mixedBalancer := p.named[balancer] && (!backendsAgree || p.fleet.world.Stalls(p.Agent, balancer))
		if mixedBalancer || !p.checked[addr] {
			p.count(sawSomethingNew)
		} else {
			p.fail(checkPredictsEnsure, "%s joined %s", p.Agent, addr)
		}
	}
	if pool == report.LAN && !p.host.policy.AllowMerge {
		p.judgeMerge(addr)
	}
}

// judgeListing holds property 7 against a round's report.
func (p *process) judgeListing(result report.Report) {
	if result.Reason == report.CodeNotListed {
		p.count(wasNotListed)
	}
	if !result.Confirmed {
		return
	}
	p.count(wasConfirmed)
	switch {
	case !result.Joined:
		p.fail(confirmedIsListed, "%s on %s is confirmed, but not joined", p.command, p.Agent)
	case p.listed.byCluster(p.Agent, result.Agent.Leader):
	case p.command == watch && time.Since(p.lookedListed) < confirmationShelfLife:
		p.count(unlistedSinceLook)
	default:
		p.fail(confirmedIsListed, "%s on %s says: %s", p.command, p.Agent, result.Message)
	}
}

// judgeRound holds properties 3 and 7 against a round's report.
func (p *process) judgeRound(result report.Report) {
	p.judgeListing(result)
	p.noteStrangers()
	if p.company {
		return
	}
	p.count(roundEndedAlone)
	if !result.Joined && result.Reason.ExitCode() != 0 {
		return
	}

	state := p.State(p.config.Pool)
	ownSide := []*memcluster.Agent{p.Agent}
	if p.config.Pool == report.WAN {
		ownSide = slices.Concat(ownSide, state.Alive, state.Failed, state.Left)
	}
	switch {
	case p.host.policy.AllowAlone && p.names(ownSide):
		p.countOnce(aloneAllowed)
	case p.leading && p.config.Pool == report.LAN && (p.named[balancer] || p.config.Require == policy.RequireServer ||
		p.names(slices.Concat(ownSide, state.Failed, state.Left, state.Peers))):
		p.countOnce(soleServer)
	default:
		p.fail(aloneIsNoSuccess, "%s on %s says: %s", p.command, p.Agent, result.Message)
	}
}

// countOnce counts a verdict that the process repeats only once, so that the pace of a watcher's rounds plays no part.
func (p *process) countOnce(what tally) {
	if !p.last.Joined {
		p.count(what)
	}
}

func (p *process) names(agents []*memcluster.Agent) bool {
	return slices.ContainsFunc(agents, func(agent *memcluster.Agent) bool { return p.named[p.host.gossipAddr(agent.IP())] })
}

// judgeEnd holds property 6 against a command that has just returned.
func (p *process) judgeEnd(ctx context.Context, result report.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checkedAt == p.world.Version() {
		p.count(ensureAfterCheck)
	}
	if result.Reason == report.CodeBug {
		p.fail(endsByDeadline, "%s on %s panicked: %s", p.command, p.Agent, result.Message)
	}

	deadline, has := ctx.Deadline()
	if !has {
		deadline = p.startedAt.Add(vetting.DefaultTimeout) // a preflight keeps its own time
	}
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
