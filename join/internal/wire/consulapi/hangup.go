package consulapi

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// lingerTime outlasts the 15 s that Consul gives a graceful leave.
const lingerTime = 20 * time.Second

// socket is what TCP and Unix connections have in common.
type socket interface {
	net.Conn
	CloseWrite() error
	File() (*os.File, error)
}

// lingeringConn still takes the agent's answer after it is closed. A write to a
// closed connection gives Consul a SIGPIPE, and any signal cuts its leave short.
type lingeringConn struct {
	socket
	hangUp func() error
}

// linger wraps a connection, and counts it in open until the agent has closed its end.
func linger(conn socket, open *atomic.Int64) net.Conn {
	open.Add(1)
	return &lingeringConn{socket: conn, hangUp: sync.OnceValue(func() error {
		_ = conn.CloseWrite()
		kept, err := conn.File() // a copy, since only closing conn ends the reads under way
		go func() {
			defer open.Add(-1)
			if err == nil {
				drain(kept)
			}
		}()
		return conn.Close()
	})}
}

func (c *lingeringConn) Close() error { return c.hangUp() }

func drain(kept *os.File) {
	if kept.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
		_, _ = io.CopyN(io.Discard, kept, maxListBytes)
	}
	_ = kept.Close()
}

// Shutdown is Close, and waits until the agent has hung up too, or ctx ends.
func (c *Client) Shutdown(ctx context.Context) {
	c.Close()
	for c.dialer.open.Load() > 0 && cluster.Sleep(ctx, 5*time.Millisecond) {
		c.Close()
	}
}
