package join

import (
	"context"
	"time"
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
