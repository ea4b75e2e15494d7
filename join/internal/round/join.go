package round

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

func joinLimit(pool cluster.Pool) time.Duration {
	if pool == cluster.WAN {
		return 35 * time.Second
	}
	return 15 * time.Second
}

// join has the agent join the decision's target, and reads what came of it.
func (r *round) join(ctx context.Context, d rule.Decision) *report.Error {
	f := &r.facts
	r.stopLooking()
	r.run.warnings = append(r.run.warnings, r.words(d).Choice()...)
	cause := r.askToJoin(ctx, d.Target)
	r.run.lastHeard = time.Now()

	result := rule.JoinResult{Failure: cause, Unread: !f.Seen[d.Target].Readable()}
	f.Joins[d.Target] = result
	f.Memory.Learn(f, d, time.Now())

	switch {
	case cause == nil:
		r.attempts = append(r.attempts, report.Attempt{Address: d.Target, Reason: report.CodeJoined})
		r.run.joiner.lastJoin = time.Now()
		r.run.mayBeAdmitted = r.run.mayBeAdmitted || d.Listing.Membership == rule.NotListed
		if !result.Unread {
			delete(f.Seen, d.Target) // a second look tells whether it is an alias now
		}
		return r.verify(ctx)
	case cause.Reason == report.CodeNodeIDConflict && !f.HasLeader():
		r.run.mayBeAdmitted = true
	}
	r.attempts = append(r.attempts, report.Attempt{Address: d.Target, Reason: cause.Reason})
	if cause.Reason == report.CodeJoinFailed || report.KindOf(cause.Reason) == report.Refused {
		return nil // it is about that address, and others may do better
	}
	return cause
}

func (r *round) askToJoin(ctx context.Context, target netip.AddrPort) *report.Error {
	limit := joinLimit(r.config.Pool)
	joinCtx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch err := r.config.Agent.Join(joinCtx, r.config.Pool, target); {
	case err == nil:
		return nil
	case cluster.Expired(ctx):
		return report.Fail(report.CodeJoinFailed, "time ran out during the join")
	case cluster.Expired(joinCtx):
		// The agent is still at it, so no other join may start in this round.
		return report.Fail(report.CodeAgentUnreachable, "the agent did not finish joining %s in %s", target, limit).
			WithHint("the agent makes one join at a time: check whether its own retry_join is waiting on dead addresses")
	default:
		return report.AsFailure(err, report.CodeJoinFailed)
	}
}

const (
	// After a join the agent needs a moment to take its new servers into use.
	settleTries = 10
	settlePause = 25 * time.Millisecond
)

// verify reads the agent's account again after a join, whose own answer proves nothing.
func (r *round) verify(ctx context.Context) *report.Error {
	f, before := &r.facts, r.facts.AgentState
	f.Catalog = nil
	r.forgetAnswers()
	if err := r.readAgain(ctx); err != nil || f.Self == nil {
		return err
	}
	grew := f.Self.In(f.Pool).Members > before.Self.In(f.Pool).Members
	if f.Members.Gained(before.Members) || f.Members.Filtered && grew {
		r.run.changed = true
	}

	for range settleTries {
		if !f.Unsure() || f.StatusFailed() || !cluster.Sleep(ctx, settlePause) {
			break
		}
		f.Raft, f.RaftErr = observe.ReadRaft(ctx, r.config.Agent)
	}
	return nil
}
