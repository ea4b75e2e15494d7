package serverrpc

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Standing is how far one server has come with its Raft. It needs no token.
type Standing struct {
	Answer
	Log cluster.LogEnd
	// Leads is the server's own word. Its address can't show that, since Raft may have an older one.
	Leads bool
	// Heard is a time, on this host's clock, since which a leader has reached the server. It is zero for never.
	Heard time.Time
}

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

// Standing asks the server where it stands now.
func (l *Line) Standing(ctx context.Context) (Standing, error) {
	type raftStats struct {
		LastContact         string // "0" from a leader, "never", or a duration
		LastTerm, LastIndex uint64
	}
	asked := time.Now()
	stats, err := call[raftStats](ctx, l.session, "Status.RaftStats", query{})
	if err != nil {
		return Standing{}, err
	}
	standing := Standing{Log: cluster.LogEnd{Term: stats.LastTerm, Index: stats.LastIndex}}
	if silence, err := time.ParseDuration(stats.LastContact); err == nil {
		standing.Leads, standing.Heard = stats.LastContact == "0", asked.Add(-silence)
	}
	standing.Answer, err = l.session.status(ctx)
	return standing, err
}
