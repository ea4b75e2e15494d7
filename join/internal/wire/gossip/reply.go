package gossip

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const (
	smallReplyBytes = 1 << 20  // about 5,000 members
	maxReplyBytes   = 16 << 20 // about 100,000
	// nudgeBeforeDeadline is when a silent peer is told that no more is coming.
	nudgeBeforeDeadline = 500 * time.Millisecond
)

// A small reply can inflate to a million members, and the decoder makes room for them.
// With one large reply and one decoding at a time, no number of targets can
// multiply that.
var (
	largeReplyTurn = make(chan struct{}, 1)
	decodingTurn   = make(chan struct{}, 1)
)

// replyConn takes a peer's whole reply off the network before memberlist sees
// any of it, so that a slow peer never holds the turn to decode.
type replyConn struct {
	*net.TCPConn
	ctx   context.Context
	keys  sealer
	stop  func() bool
	turns []chan struct{}

	reply *bytes.Buffer // nil until fetched
	err   error         // why the reply may be incomplete, or was withheld
}

func newReplyConn(ctx context.Context, conn *net.TCPConn, keys sealer) *replyConn {
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	return &replyConn{TCPConn: conn, ctx: ctx, keys: keys, stop: stop}
}

// SetDeadline ignores memberlist's own deadlines, in favour of the context's.
func (c *replyConn) SetDeadline(time.Time) error { return nil }

func (c *replyConn) Write(request []byte) (int, error) {
	n, err := c.TCPConn.Write(request)
	if err != nil {
		c.err = c.explain(err)
	}
	return n, err
}

func (c *replyConn) Read(into []byte) (int, error) {
	if c.reply == nil {
		c.reply = &bytes.Buffer{}
		c.err = c.fetch()
		if c.reply.Len() > 0 {
			message, err := c.unwrapInTurn()
			c.reply, c.err = bytes.NewBuffer(message), cmp.Or(c.err, err)
		}
	}
	return c.reply.Read(into)
}

func (c *replyConn) unwrapInTurn() ([]byte, error) {
	if !c.awaitDecodingTurn() {
		return nil, c.ctx.Err()
	}
	return c.keys.unwrap(c.reply.Bytes())
}

// awaitDecodingTurn takes a free turn even after the deadline, since a proxy
// may hold the connection open after a reply that is whole.
func (c *replyConn) awaitDecodingTurn() bool {
	if errors.Is(c.ctx.Err(), context.Canceled) {
		return false
	}
	select {
	case decodingTurn <- struct{}{}:
		c.turns = append(c.turns, decodingTurn)
		return true
	default:
		return c.await(decodingTurn)
	}
}

func (c *replyConn) await(turn chan struct{}) bool {
	select {
	case turn <- struct{}{}:
		c.turns = append(c.turns, turn)
		return true
	case <-c.ctx.Done():
		return false
	}
}

// fetch reads until the peer closes the connection, as memberlist does after its reply.
func (c *replyConn) fetch() error {
	// An HTTP server waits for the end of a line, and shows itself only at the
	// end of the stream. Some proxies take that for a hang-up, so it comes late.
	var nudged atomic.Bool
	if deadline, has := c.ctx.Deadline(); has {
		nudge := time.AfterFunc(time.Until(deadline)-nudgeBeforeDeadline, func() {
			nudged.Store(true)
			_ = c.CloseWrite()
		})
		defer nudge.Stop()
	}

	const httpMark = "HTTP/"
	_, err := io.CopyN(c.reply, c.TCPConn, int64(len(httpMark)))
	if c.reply.String() == httpMark {
		return report.Fail(report.CodeNotGossipPort, "it speaks HTTP, not gossip")
	}
	if err == nil {
		_, err = io.CopyN(c.reply, c.TCPConn, smallReplyBytes)
	}
	if err == nil {
		err = c.fetchLarge()
	}

	switch {
	case c.reply.Len() == 0 && nudged.Load():
		return context.DeadlineExceeded
	case c.reply.Len() > 0 && errors.Is(err, io.EOF):
		return nil
	case c.reply.Len() > 0 && errors.Is(c.ctx.Err(), context.DeadlineExceeded):
		return context.DeadlineExceeded
	}
	return c.explain(err)
}

var errTooLarge = fmt.Errorf("its answer is past the limit of %d MiB", maxReplyBytes>>20)

func (c *replyConn) fetchLarge() error {
	if !c.await(largeReplyTurn) {
		return c.ctx.Err()
	}
	if _, err := io.CopyN(c.reply, c.TCPConn, int64(maxReplyBytes-c.reply.Len())); err != nil {
		return err
	}
	c.reply = &bytes.Buffer{}
	return errTooLarge
}

func (c *replyConn) explain(err error) error {
	switch {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case errors.Is(err, io.EOF):
		return report.Fail(report.CodeDialFailed, "it closed the connection without an answer")
	case c.reply.Len() == 0 && !errors.Is(err, errTooLarge): // as a proxy does that has nothing behind it
		return report.Fail(report.CodeDialFailed, "%v", cluster.RootCause(err))
	}
	return cluster.RootCause(err)
}

func (c *replyConn) release() {
	c.stop()
	for _, turn := range c.turns {
		<-turn
	}
}
