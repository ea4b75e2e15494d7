package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/rollout"
)

var restartRow = row{
	name: "restart", waits: true, measure: measureRestart,
	method: "Each server of a cluster is killed and started again in turn, under constant writes, " +
		"with gossip encryption, mutual TLS, default-deny ACLs, and Consul's default gossip and Raft timing. " +
		"A server that starts at once is waited for until its API is up. " +
		"One that takes 10 s, as a reboot or a large snapshot does, is not: `Type=exec` does not wait either. " +
		"The figure is the time in which no running server says that it leads, read every 50 ms, " +
		"until every server takes writes again. One trial each way. " +
		"The leader goes last, which costs an election with or without the gate; any other order can cost several.",
}

func measureRestart(l *lab) (result, error) {
	var found result
	for _, trial := range []struct {
		size     int
		downtime time.Duration
		starts   string
	}{{3, 0, "at once"}, {3, 10 * time.Second, "in 10 s"}, {5, 10 * time.Second, "in 10 s"}} {
		var costs [2]rollout.Cost
		err := l.sideBySide(len(costs), func(l *lab, i int) (err error) {
			costs[i], err = restartInTurn(l, trial.size, trial.downtime, i == 0)
			return err
		})
		if err != nil {
			return result{}, err
		}
		gated, bare := costs[0], costs[1]
		found.lines = append(found.lines, line{
			work: fmt.Sprintf("A rolling restart of %d servers that start %s: time without a leader", trial.size, trial.starts),
			ours: "`wait --safe-to-stop`: " + describeCost(gated), peer: "No gate: " + describeCost(bare),
			goal: "never below a quorum, no write lost", met: len(gated.BelowQuorum) == 0 && gated.Lost == 0,
		})
	}
	return found, nil
}

func describeCost(c rollout.Cost) string {
	return fmt.Sprintf("%s of %s; %d stops below a quorum; %d of %d writes lost",
		span(c.Leaderless), span(c.Took), len(c.BelowQuorum), c.Lost, c.Acknowledged)
}

func restartInTurn(l *lab, size int, downtime time.Duration, gated bool) (rollout.Cost, error) {
	servers, err := l.cluster(size, config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true,
		DefaultGossip: true, Extra: `performance { raft_multiplier = 5 }`,
	})
	if err != nil {
		return rollout.Cost{}, err
	}
	// ACLs start a moment after the election.
	if _, err := servers[0].NewToken(l.ctx, `operator = "read"`); err != nil {
		return rollout.Cost{}, err
	}
	leader := servers[0].Leader()
	if i := slices.IndexFunc(servers, func(a *agent) bool { return a.RPCAddr().String() == leader }); i >= 0 {
		servers = slices.Concat(servers[i+1:], servers[:i+1])
	}
	plan := rollout.Plan{Servers: servers, Downtime: downtime}
	if gated {
		plan.Gate = func(a *agent) error {
			_, err := l.ours("wait", a.URL(), "--find-config", "--safe-to-stop", "--timeout=3m").output(l.ctx)
			return err
		}
	}
	return rollout.Run(l.ctx, plan)
}
