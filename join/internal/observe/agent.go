package observe

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// The time for each read from the agent. None may stall a round.
const (
	StatusLimit = time.Second
	readLimit   = 10 * time.Second
)

// DenialPatience covers the moment after a join, an election or a reload, before tokens start to work.
const DenialPatience = 5 * time.Second

// Denials times an unbroken run of denied calls. The zero value has seen none.
type Denials struct{ since time.Time }

// Add takes in one more, and gives what is left of [DenialPatience].
func (d *Denials) Add() (left time.Duration) {
	d.since = cmp.Or(d.since, time.Now())
	return DenialPatience - time.Since(d.since)
}

// ReadSelf reads an account through one of the two methods of [cluster.Agent].
func ReadSelf(ctx context.Context, read func(context.Context) (cluster.Self, error)) (*cluster.Self, *report.Error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	self, err := read(ctx)
	if err != nil {
		return nil, report.AsFailure(err, report.CodeAgentUnreachable)
	}
	return &self, nil
}

// ReadMembers reads the agent's member list.
func ReadMembers(ctx context.Context, agent cluster.Agent, pool cluster.Pool) ([]cluster.Member, *report.Error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	members, err := agent.Members(ctx, pool)
	if err != nil {
		return nil, report.AsFailure(err, report.CodeAgentUnreachable)
	}
	return members, nil
}

// ReadRaft asks the agent's status API.
func ReadRaft(ctx context.Context, agent cluster.Agent) (cluster.Raft, error) {
	ctx, cancel := context.WithTimeout(ctx, StatusLimit)
	defer cancel()
	raft, err := agent.Raft(ctx)
	if err != nil {
		return cluster.Raft{}, err
	}
	return raft, nil
}

// ReachLeader makes a read that only the leader answers, within [Limit].
func ReachLeader(ctx context.Context, agent cluster.Agent) error {
	ctx, cancel := context.WithTimeout(ctx, Limit)
	defer cancel()
	return agent.ReachLeader(ctx)
}

// Clarified asks again where a call only waited for another's connection, and so was not told why that failed.
func Clarified(ctx context.Context, agent cluster.Agent, err error) error {
	ctx, cancel := context.WithTimeout(ctx, StatusLimit)
	defer cancel()
	for tries := 0; tries < 3 && err != nil && consulapi.WaitedForAnother(err); tries++ {
		err = cmp.Or(agent.ReachLeader(ctx), err)
	}
	return err
}

// StatusError says why a call through the agent to the servers failed, in the agent's words where it has any.
func StatusError(err error) string {
	return consulapi.CallFailure(err).Words
}
