package memcluster

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
)

// progress is a server's own word. One that has a leader has just heard from it.
func (a *Agent) progress() cluster.Progress {
	progress := cluster.Progress{Raft: a.raft(), Log: a.logEnd}
	if progress.Leader.IsValid() {
		progress.Heard = a.world.now
	}
	return progress
}

// Progress implements [await.Agent].
func (a *Agent) Progress(ctx context.Context) (cluster.Progress, []cluster.RaftPeer, error) {
	if err := a.request(ctx, callSelf, &a.counts.Self); err != nil {
		return cluster.Progress{}, nil, err
	}
	defer a.world.unlock()
	if a.denies() {
		return cluster.Progress{}, nil, errDenied
	}
	return a.progress(), a.raftPeers(), nil
}

// ReadConsistently implements [await.Agent]. A leader in memory has a quorum for as long as it leads.
func (a *Agent) ReadConsistently(ctx context.Context) error { return a.ReachLeader(ctx) }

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
func (a *Agent) DialServer(_ context.Context, query cluster.ServerQuery) (observe.ServerConn, error) {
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
		w := c.from.world
		w.lock()
		defer w.unlock()
		return w.hosts[c.query.Server.Addr.Addr()].progress(), nil
	case cluster.RPCUnreachable:
		if ctx.Err() != nil {
			return cluster.Progress{}, ctx.Err()
		}
		return cluster.Progress{}, fmt.Errorf("%w: %w", serverrpc.ErrDial, syscall.ECONNREFUSED)
	default:
		return cluster.Progress{}, observe.ErrNeedsTLS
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
