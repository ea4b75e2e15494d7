package join

import (
	"context"
	"maps"
	"net/netip"
	"time"
)

// join has the agent join the decision's target, and reads what came of it.
func (r *round) join(ctx context.Context, d decision) *Error {
	if time.Since(r.viewTaken) > viewLifetime {
		return r.readAll(ctx) // and decide again: a leader may have appeared meanwhile
	}
	r.stopLooking()
	r.memory.learn(&r.observation, d, time.Now())

	asked := time.Now()
	cause := r.askToJoin(ctx, d.target)
	r.lastHeard = time.Now()
	if cause != nil && cause.Reason != ReasonJoinFailed && !cause.Reason.isRefusal() {
		return cause
	}
	r.joins[d.target] = cause
	if time.Since(asked) > r.Pool.limits().dial {
		// What the other addresses showed is too old to join on.
		maps.DeleteFunc(r.sights, func(addr netip.AddrPort, s *sight) bool {
			_, tried := r.joins[addr]
			return s.readable() && !tried
		})
	}
	if cause != nil {
		r.halfJoined = r.halfJoined || cause.Reason == ReasonNodeIDConflict && !r.hasLeader()
		if cause.Reason.isForGood() {
			r.memory.refusals[d.target] = refusal{cause: cause, at: time.Now()}
		}
		return nil
	}

	r.lastJoin = time.Now()
	if r.sights[d.target].readable() {
		delete(r.sights, d.target) // a second look tells whether it is an alias now
	} else {
		r.memory.joinedUnread[d.target] = true
	}
	return r.verify(ctx)
}

func (r *round) askToJoin(ctx context.Context, target netip.AddrPort) *Error {
	limit := r.Pool.limits().join
	joinCtx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := r.config.Agent.Join(joinCtx, r.Pool, target)
	if err == nil {
		r.made = append(r.made, Attempt{Address: target, Reason: ReasonJoined})
		return nil
	}

	cause := asError(err, ReasonJoinFailed)
	switch {
	case expired(ctx):
		cause = failure(ReasonJoinFailed, "time ran out during the join")
	case expired(joinCtx):
		// The agent is still at it, so no other join may start in this round.
		cause = failure(ReasonAgentUnreachable, "the agent did not finish joining %s in %s", target, limit).
			withHint("the agent makes one join at a time: check whether its own retry_join is waiting on dead addresses")
	}
	r.made = append(r.made, Attempt{Address: target, Reason: cause.Reason})
	return cause
}

const (
	// After a join the agent needs a moment to take its new servers into use.
	settleTries = 10
	settlePause = 25 * time.Millisecond
)

// verify reads the agent's account again after a join, whose own answer proves nothing.
func (r *round) verify(ctx context.Context) *Error {
	before := r.view
	if err := r.readAll(ctx); err != nil || r.self == nil {
		return err
	}
	grew := r.self.gossip(r.Pool).Members > before.self.gossip(r.Pool).Members
	if r.roster.gained(before.roster) || r.roster.filtered && grew {
		r.changed = true
	}

	r.justJoined = true
	for range settleTries {
		if !r.unsure() || r.statusFailed() || !sleep(ctx, settlePause) {
			break
		}
		r.raft, r.raftErr = readRaft(ctx, r.config.Agent)
	}
	return nil
}
