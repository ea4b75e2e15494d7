package round

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// maxQuietRounds is how many may follow each full one.
const maxQuietRounds = 20

// quietRound repeats a round that went well, for a client whose local state is as it was then. The
// leader and the peers are taken as known, which halves the requests to the servers. It never joins,
// and gives false for anything but the same result: a full round must then be made.
func (w *watcher) quietRound(ctx context.Context) (report.Report, bool) {
	agent := &knownRaft{Agent: w.joiner.config.Agent, raft: w.raft}
	round, config := w.newRound(rule.Pace{WillRetry: true}), w.joiner.config
	config.Agent, round.config, round.facts.RaftAssumed = agent, &config, true

	result := round.report(round.play(ctx, rule.Decide))
	same := result.Joined && result.Confirmed == w.last.Confirmed
	if !same || (config.Ready || !agent.sawLeader) && observe.ReachLeader(ctx, agent) != nil {
		w.rounds--
		return result, false
	}
	result.Ready, result.Findings, result.FailureTolerance = true, w.last.Findings, w.last.FailureTolerance
	return result, true
}

// knownRaft is an agent whose status API is not asked.
type knownRaft struct {
	cluster.Agent
	raft      cluster.Raft
	sawLeader bool // the catalog came from a server that has one
}

func (a *knownRaft) Raft(context.Context) (cluster.Raft, error) { return a.raft, nil }

func (a *knownRaft) CatalogNode(ctx context.Context, name string) (cluster.CatalogNode, error) {
	node, err := a.Agent.CatalogNode(ctx, name)
	a.sawLeader = err == nil && node.Found && !node.Leaderless
	return node, err
}
