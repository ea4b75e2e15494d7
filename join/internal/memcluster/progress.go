package memcluster

import (
	"context"
	"errors"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
)

// progressOf takes a server that has a leader to be level with it, since log entries are not modelled.
func progressOf(raft cluster.Raft) cluster.Progress {
	progress := cluster.Progress{Raft: raft}
	if raft.Leader.IsValid() {
		progress.Heard = time.Now()
	}
	return progress
}

// Progress implements [await.Agent].
func (a *Agent) Progress(ctx context.Context) (cluster.Progress, []cluster.RaftPeer, error) {
	self, err := a.Self(ctx)
	if err != nil {
		return cluster.Progress{}, nil, err
	}
	raft, err := a.Raft(ctx)
	return progressOf(raft), self.RaftPeers, err
}

// ReadConsistently implements [await.Agent]. A leader in memory has a quorum for as long as it leads.
func (a *Agent) ReadConsistently(ctx context.Context, _ string) error { return a.ReachLeader(ctx) }

// ServerHealth implements [await.Agent]. No token in memory has operator:read.
func (a *Agent) ServerHealth(context.Context) ([]consulapi.ServerHealth, error) {
	return nil, errDenied
}

// ReachServer implements [await.Network].
func (a *Agent) ReachServer(ctx context.Context, server cluster.Member) error {
	answer := a.AskServer(ctx, cluster.ServerQuery{Server: server})
	if answer.Outcome == cluster.RPCUnreachable {
		return errors.New(answer.Cause)
	}
	return nil
}

// DialServer implements [await.Network]. A failure shows at the first call.
func (a *Agent) DialServer(_ context.Context, query cluster.ServerQuery) (probe.ServerConn, error) {
	return serverConn{from: a, query: query}, nil
}

type serverConn struct {
	from  *Agent
	query cluster.ServerQuery
}

func (c serverConn) Progress(ctx context.Context) (cluster.Progress, error) {
	answer := c.from.AskServer(ctx, c.query)
	switch answer.Outcome {
	case cluster.RPCAnswered:
		return progressOf(answer.Raft), nil
	case cluster.RPCUnreachable:
		return cluster.Progress{}, errors.New(answer.Cause)
	default:
		return cluster.Progress{}, probe.ErrNeedsTLS
	}
}

func (c serverConn) ReadConsistently(ctx context.Context, _ string) error {
	progress, err := c.Progress(ctx)
	if err == nil && !progress.Leader.IsValid() {
		return errRPC
	}
	return err
}

func (serverConn) Close() {}
