package serverrpc

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Line is an open connection to a server, which can be asked again and again.
type Line struct{ session *session }

// Dial opens a line. Its errors, and the line's, are Ask's.
func Dial(ctx context.Context, r Request) (*Line, error) {
	conn, err := open(ctx, r)
	if err != nil {
		return nil, err
	}
	return &Line{newSession(conn)}, nil
}

// Close hangs up.
func (l *Line) Close() { _ = l.session.conn.Close() }

// Progress asks the server how far it has come. That needs no token.
func (l *Line) Progress(ctx context.Context) (cluster.Progress, error) {
	asked := time.Now()
	stats, err := call[cluster.RaftStats](ctx, l.session, "Status.RaftStats", query{})
	if err != nil {
		return cluster.Progress{}, err
	}
	status, err := l.session.status(ctx)
	return stats.Progress(asked, cluster.Raft{Leader: status.Leader, Peers: status.Peers}), err
}
