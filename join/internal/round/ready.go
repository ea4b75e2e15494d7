package round

import (
	"context"
	"fmt"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
)

// assess adds to a round's report whether the agent is ready, and the findings
// that the round shows. It comes after the verdict, so it never holds up a join.
func (r *round) assess(ctx context.Context, report cluster.Report) cluster.Report {
	if !report.Joined {
		failure := cluster.AsFailure(report.Err(), cluster.CodeBug)
		report.Findings = []cluster.Finding{diagnose.Failure(failure, subject(report))}
		return r.addOutage(ctx, report)
	}

	raft, err := r.facts.Raft, r.facts.RaftErr
	if r.config.Pool == cluster.WAN {
		raft, err = probe.ReadRaft(ctx, r.config.Agent)
	}
	pool := diagnose.Pool{Agent: subject(report), Partial: true}
	if err == nil {
		pool.Status = &raft
		// The status API is one server's memory of a leader, which may be gone or out of reach.
		if r.config.Ready && raft.Leader.IsValid() {
			briefly, cancel := context.WithTimeout(ctx, probe.Limit)
			defer cancel()
			err = r.config.Agent.ReachLeader(briefly)
		}
	}
	report.Ready = err == nil && raft.Leader.IsValid()
	pool.StatusError = probe.StatusError(probe.Clarified(ctx, r.config.Agent, err))
	r.addServers(ctx, &pool, report.Ready)

	result := diagnose.Cluster(&pool)
	report.Findings = append([]cluster.Finding{}, result.GravestFirst()...)
	if r.run.watching {
		if failures, known := pool.Tolerance(); known || !report.Ready {
			report.FailureTolerance = &failures
		}
		report.Findings = append(report.Findings, r.lostDatacenters(ctx)...)
	}
	if r.config.Ready && !report.Ready {
		report.Reason, report.Hint = cluster.CodeNotReady, cluster.UsualHint(cluster.CodeNotReady)
		why := "no leader answers through it"
		if result.Broken() {
			why, report.Hint = report.Findings[0].Message, report.Findings[0].Fix
		}
		report.Message = fmt.Sprintf("%s is joined, but %s", subject(report), why)
	}
	return report
}

// addOutage tells a watcher that is not joined what has become of the cluster that it had.
func (r *round) addOutage(ctx context.Context, report cluster.Report) cluster.Report {
	self := r.facts.Self
	if !r.run.watching || self == nil {
		return report
	}
	report.Findings = append(report.Findings, r.lostDatacenters(ctx)...)
	if r.config.Pool == cluster.LAN && !r.facts.Raft.Leader.IsValid() && self.LAN.EventClock > 1 {
		pool := diagnose.Pool{Agent: self.Name, StatusError: probe.StatusError(r.facts.RaftErr)}
		if r.facts.RaftErr == nil {
			pool.Status = &r.facts.Raft
		}
		r.addServers(ctx, &pool, false)
		report.Findings, report.FailureTolerance = append(report.Findings, diagnose.Cluster(&pool).GravestFirst()...), new(0)
	}
	return report
}

// lostDatacenters finds those of which a server's WAN pool has only failed servers.
func (r *round) lostDatacenters(ctx context.Context) []cluster.Finding {
	if r.facts.Self == nil || r.facts.Self.WAN.Failed == 0 {
		return nil
	}
	members, _ := probe.ReadMembers(ctx, r.config.Agent, cluster.WAN)
	if len(members) < r.facts.Self.WAN.Members {
		return nil // ACLs may hide a server that is alive
	}
	return diagnose.LostDatacenters(members).Findings
}

// addServers gives a pool what the round knows of the servers. It keeps to the list that the verdict rests on,
// which a later one could contradict. Where there is none, it asks only without a leader or for a watcher.
func (r *round) addServers(ctx context.Context, pool *diagnose.Pool, ready bool) {
	self, listed := r.facts.Self, r.facts.Members != nil && r.config.Pool == cluster.LAN
	switch {
	case self == nil:
		return
	case !ready || r.run.watching:
		if listed {
			pool.Members = r.facts.Members.All()
		} else {
			pool.Members, _ = probe.ReadMembers(ctx, r.config.Agent, cluster.LAN) // without a list, the pool is partial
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

func subject(r cluster.Report) string {
	if r.Agent == nil {
		return "the agent"
	}
	return r.Agent.Name
}
