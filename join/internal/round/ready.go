package round

import (
	"context"
	"fmt"
	"time"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// assess adds to a round's report whether the agent is ready, and the findings
// that the round shows. It comes after the verdict, so it never holds up a join.
func (r *round) assess(ctx context.Context, outcome report.Report) report.Report {
	if !outcome.Joined {
		failure := report.AsFailure(outcome.Err(), report.CodeBug)
		outcome.Findings = []report.Finding{checks.Failure(failure, subject(outcome))}
		return r.addOutage(ctx, outcome)
	}

	raft, err := r.facts.Raft, r.facts.RaftErr
	if r.config.Pool == cluster.WAN {
		raft, err = observe.ReadRaft(ctx, r.config.Agent)
	}
	pool := checks.Cluster{Agent: subject(outcome), Partial: true}
	if err == nil {
		pool.Status = &raft
		// The status API is one server's memory of a leader, which may be gone or out of reach.
		if (r.config.Ready || r.watchesAServer()) && raft.Leader.IsValid() {
			err = observe.ReachLeader(ctx, r.config.Agent)
		}
	}
	outcome.Ready = err == nil && raft.Leader.IsValid()
	pool.StatusFailure = consulapi.CallFailure(observe.Clarified(ctx, r.config.Agent, err))
	r.addServers(ctx, &pool, outcome.Ready)

	result := pool.Check()
	if r.watchesAServer() {
		writes := r.checkWrites(ctx, &pool, outcome.Ready)
		result.Add(writes)
		outcome.Ready = outcome.Ready && !writes.Broken()
	}
	outcome.Findings = append([]report.Finding{}, result.GravestFirst()...)
	if r.run.watching {
		if failures, known := pool.Tolerance(); known || !outcome.Ready {
			outcome.FailureTolerance = &failures
		}
		outcome.Findings = append(outcome.Findings, r.lostDatacenters(ctx)...)
	}
	if r.config.Ready && !outcome.Ready {
		outcome.Reason, outcome.Hint = report.CodeNotReady, report.UsualHint(report.CodeNotReady)
		why := "it can't reach a leader"
		if result.Broken() {
			why, outcome.Hint = outcome.Findings[0].Message, outcome.Findings[0].Fix
		}
		outcome.Message = fmt.Sprintf("%s is joined, but %s", subject(outcome), why)
	}
	return outcome
}

// watchesAServer is for the checks that a whole fleet must not make, and that take more than one round.
func (r *round) watchesAServer() bool {
	return r.run.watching && r.config.Pool == cluster.LAN && r.facts.Self != nil && r.facts.Self.IsServer()
}

// checkWrites says whether the cluster can take a write, which a leader that answers does not prove.
func (r *round) checkWrites(ctx context.Context, pool *checks.Cluster, leaderAnswers bool) checks.Result {
	r.run.elections.Observe(time.Now(), r.facts.Raft.Leader)
	result := r.run.elections.Check(time.Now(), r.facts.Self.Datacenter)
	if leaderAnswers {
		result.Add(pool.CheckCommit(checks.ProbeOwnCommit(ctx, r.config.Agent, r.facts.Self.Partial)))
	}
	return result
}

// addOutage tells a watcher that is not joined what has become of the cluster that it had.
func (r *round) addOutage(ctx context.Context, result report.Report) report.Report {
	self := r.facts.Self
	if !r.run.watching || self == nil {
		return result
	}
	result.Findings = append(result.Findings, r.lostDatacenters(ctx)...)
	if r.config.Pool == cluster.LAN && !r.facts.Raft.Leader.IsValid() && self.LAN.EventClock > 1 {
		pool := checks.Cluster{Agent: self.Name, StatusFailure: consulapi.CallFailure(r.facts.RaftErr)}
		if r.facts.RaftErr == nil {
			pool.Status = &r.facts.Raft
		}
		r.addServers(ctx, &pool, false)
		result.Findings, result.FailureTolerance = append(result.Findings, pool.Check().GravestFirst()...), new(0)
	}
	return result
}

// lostDatacenters finds those of which a server's WAN pool has only failed servers.
func (r *round) lostDatacenters(ctx context.Context) []report.Finding {
	if r.facts.Self == nil || r.facts.Self.WAN.Failed == 0 {
		return nil
	}
	members, _ := observe.ReadMembers(ctx, r.config.Agent, cluster.WAN)
	if len(members) < r.facts.Self.WAN.Members {
		return nil // ACLs may hide a server that is alive
	}
	return checks.LostDatacenters(members).Findings
}

// addServers gives a pool what the round knows of the servers. It keeps to the list that the verdict rests on,
// which a later one could contradict. Where there is none, it asks only without a leader or for a watcher.
func (r *round) addServers(ctx context.Context, pool *checks.Cluster, ready bool) {
	self, listed := r.facts.Self, r.facts.Members != nil && r.config.Pool == cluster.LAN
	switch {
	case self == nil:
		return
	case !ready || r.run.watching:
		if listed {
			pool.Members = r.facts.Members.All()
		} else {
			pool.Members, _ = observe.ReadMembers(ctx, r.config.Agent, cluster.LAN) // without a list, the pool is partial
		}
		pool.Config = self.RaftPeers
		pool.Partial, pool.EventClock = len(pool.Members) < max(self.LAN.Members, 1), self.LAN.EventClock
	case listed:
		pool.Members = []cluster.Member{self.Member}
		for _, server := range r.facts.Members.Servers {
			pool.Members = append(pool.Members, *server)
		}
	}
	for _, server := range cluster.AliveServers(pool.Members) {
		if answer, asked := r.facts.Asked[cluster.RPCAddr(&server)]; asked && answer.Outcome == cluster.RPCAnswered {
			pool.Answers = append(pool.Answers, answer)
		}
	}
}

func subject(r report.Report) string {
	if r.Agent == nil {
		return "the agent"
	}
	return r.Agent.Name
}
