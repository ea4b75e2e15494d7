package inspect

import (
	"context"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// examination gathers what diagnose.Examine needs. Jobs that run side by side
// each write their own part of the facts, and wait for what they need of another's.
type examination struct {
	config round.Config
	keys   *gossip.KeySource
	node   *cluster.NodeSettings
	host   cluster.Host      // may be nil
	api    *consulapi.Client // nil unless the agent is a *Client
	prober probe.Prober

	own       diagnose.Pool // the agent's member list
	keySource string
	// elsewhere is set where this host is not the agent's, so that a path which fails from here proves nothing.
	elsewhere bool

	status  func() statusAnswer
	reader  func() cluster.Agent // once it is known whether the token may be sent on to the servers
	targets func() *targetLooks

	facts diagnose.Agent
	abort *report.Error // bad input or a bug, which leaves nothing to diagnose
}

func newExamination(j *round.Joiner, node *cluster.NodeSettings) *examination {
	config, keys := j.Settings()
	e := &examination{config: config, keys: keys, node: node, facts: diagnose.Agent{Now: time.Now(), Kind: config.Pool}}
	if node != nil {
		if e.host = node.Host; node.OnlyHost {
			e.node, node = nil, nil
		}
	}
	e.api, e.config.Ready = apiOf(config.Agent), false
	e.prober = probe.Prober{Network: config.Network, RPC: config.Configured.Access(node)}
	return e
}

// apiOf is nil for a simulated agent.
func apiOf(agent cluster.Agent) *consulapi.Client {
	api, _ := agent.(*consulapi.Client)
	return api
}

func (e *examination) gather(ctx context.Context) {
	if e.identify(ctx); e.facts.Unfit != nil {
		return
	}
	e.readOwnPool(ctx)
	e.learnTLSUse()
	var stopPings func()
	stopPings, e.facts.NoPings = e.prober.StartPings()
	defer stopPings()

	config := e.targetConfig(ctx)
	e.status = cluster.Once(func() statusAnswer { return e.readStatus(ctx) })
	e.reader = cluster.Once(func() cluster.Agent { return e.classifyToken(ctx) })
	e.targets = cluster.Once(func() *targetLooks { return e.lookAtTargets(ctx, config) })
	ruling, stopRuling := context.WithCancel(ctx)
	defer stopRuling()
	cluster.Together(
		func() { e.status() },
		func() { e.targets() },
		func() { e.applyRule(ruling, config) },
		func() {
			// Where nothing answers, the rule would only wait a second time for the same.
			if e.probePool(ctx); e.heardNoServer() && e.targets() != nil && len(e.facts.Targets.Pools.Pools) == 0 {
				stopRuling()
			}
		},
		func() { e.probeOtherDatacenters(ctx) },
		func() { e.readStanding(ctx) },
		func() { e.readCatalog(ctx) },
		func() { e.lookUpService(ctx); e.askHostsServers(ctx) },
		func() { e.examineHost(ctx) },
	)
	e.dropWhatProvesNothing()
	e.readCertificate(ctx)
}

// heardNoServer reports whether every other server let its probe time out. A restart does not look like that.
func (e *examination) heardNoServer() bool {
	others := cluster.Where(e.facts.Pool.Answers, func(a cluster.ServerAnswer) bool {
		return a.Server.Name != e.facts.Self.Name
	})
	return len(others) > 0 && time.Since(e.facts.Now) >= probe.Limit &&
		!slices.ContainsFunc(others, func(a cluster.ServerAnswer) bool { return a.Outcome != cluster.RPCUnreachable })
}

// apiAnswers counts a denial, as the status API and the gossip port need no token.
func (e *examination) apiAnswers() bool {
	return e.facts.API == nil || e.facts.API.Reason == report.CodeAccessDenied
}

// statusAnswer is what the agent's status API said.
type statusAnswer struct {
	raft  *cluster.Raft
	cause string
}

func (s statusAnswer) works() bool { return s.raft != nil && s.raft.Leader.IsValid() && s.cause == "" }

func (e *examination) readStatus(outer context.Context) (answer statusAnswer) {
	if e.config.Pool == cluster.WAN || !e.apiAnswers() && !e.facts.Busy {
		return answer
	}
	ctx, cancel := context.WithTimeout(outer, probe.Limit)
	defer cancel()
	raft, err := e.config.Agent.Raft(ctx)
	if err == nil {
		if answer.raft = &raft; raft.Leader.IsValid() {
			err = e.config.Agent.ReachLeader(ctx)
		}
	}
	if !cluster.Expired(outer) {
		answer.cause = probe.StatusError(probe.Clarified(ctx, e.config.Agent, err))
	}
	return answer
}

func (e *examination) agentReport() *report.AgentReport {
	var raft cluster.Raft
	if e.facts.Pool.Status != nil {
		raft = *e.facts.Pool.Status
	}
	result := cluster.NewAgentReport(&e.facts.Self, e.config.Pool, raft)
	result.GossipKey = e.keySource
	return result
}

// settle repeats a read until its news is good, or has had time to arrive.
func settle(ctx context.Context, patience time.Duration, good func() bool) {
	const pause = 300 * time.Millisecond
	for until := time.Now().Add(patience); !good(); {
		if time.Until(until) <= pause || !cluster.Sleep(ctx, pause) {
			return
		}
	}
}
