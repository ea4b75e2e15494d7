package join

import (
	"context"
	"errors"
	"time"
)

const (
	// After a join the agent needs a moment to take its new servers into use.
	settleTries = 10
	settlePause = 25 * time.Millisecond
)

// readView asks the agent who it is and, side by side, who leads.
func (r *round) readView(ctx context.Context) *Error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fresh view
	status := make(chan *Error, 1)
	go func() {
		status <- catch(func() {
			if r.Pool == LAN {
				fresh.raft, fresh.raftErr = readRaft(ctx, r.config.Agent)
			}
		})
	}()

	self, err := readSelf(ctx, r.config.Agent)
	if err != nil && err.Reason != ReasonAccessDenied {
		cancel()
		<-status
		return err
	}
	if bug := <-status; bug != nil {
		return bug
	}
	fresh.self, fresh.denial = self, err
	if self == nil || self.gossip(r.Pool).Bind.Addr().IsUnspecified() {
		fresh.localIPs = r.config.Network.LocalIPs()
	}
	r.view, r.viewTaken = fresh, time.Now()
	return nil
}

func (r *round) readRoster(ctx context.Context) *Error {
	members, err := readMemberList(ctx, r.config.Agent, r.Pool)
	// A denial hides every member, but leaves the Raft peers to match.
	if err != nil && (err.Reason != ReasonAccessDenied || !r.hasLeader()) {
		return err
	}
	r.roster, r.viewTaken = newRoster(members, r.self, r.Pool), time.Now()
	return nil
}

func (r *round) readAll(ctx context.Context) *Error {
	if err := r.readView(ctx); err != nil {
		return err
	}
	return r.readRoster(ctx)
}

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
		late := r.raftErr != nil && !errors.Is(r.raftErr, ErrNoServers)
		if !r.unsure() || late || !sleep(ctx, settlePause) {
			break
		}
		r.raft, r.raftErr = readRaft(ctx, r.config.Agent)
	}
	return nil
}

func readSelf(ctx context.Context, agent Agent) (*Self, *Error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	self, err := agent.Self(ctx)
	if err != nil {
		return nil, asError(err, ReasonAgentUnreachable)
	}
	return &self, nil
}

func readMemberList(ctx context.Context, agent Agent, pool Pool) ([]Member, *Error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	members, err := agent.Members(ctx, pool)
	if err != nil {
		return nil, asError(err, ReasonAgentUnreachable)
	}
	return members, nil
}

func readRaft(ctx context.Context, agent Agent) (Raft, error) {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	raft, err := agent.Raft(ctx)
	if err != nil {
		return Raft{}, err
	}
	return raft, nil
}
