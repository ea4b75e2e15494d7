package serverrpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"
)

// The first byte of a connection says what it carries.
const (
	carriesRPC = 0
	carriesTLS = 3
)

// maxReplyBytes is for all replies together. A server takes about 150.
const maxReplyBytes = 64 << 10

var errTooLong = fmt.Errorf("%w: it is past the limit of %d KiB", ErrNotRPC, maxReplyBytes>>10)

// wire is a connection that bounds what is read, and keeps why reading ended,
// which the decoder's errors don't.
type wire struct {
	net.Conn
	read int
	err  error
}

func connect(ctx context.Context, r Request) (*wire, error) {
	var dialer net.Dialer
	if from := r.From.Unmap(); from.IsValid() && !from.IsUnspecified() && from.Is4() == r.Addr.Addr().Unmap().Is4() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
	}
	conn, err := dialer.DialContext(ctx, "tcp", r.Addr.String())
	if err != nil {
		return nil, failure(ErrDial, err)
	}
	return &wire{Conn: conn}, nil
}

// failure gives a cause its kind, unless it is a cancelled context.
func failure(kind, cause error) error {
	if errors.Is(cause, context.Canceled) {
		return context.Canceled
	}
	return fmt.Errorf("%w: %w", kind, cause)
}

func (w *wire) secure(ctx context.Context, config *tls.Config) error {
	_, _ = w.Write([]byte{carriesTLS})
	secured := tls.Client(w.Conn, config)
	w.err = secured.HandshakeContext(ctx)
	if w.err == nil {
		w.Conn = secured
		return nil
	}
	if ctx.Err() != nil || hungUp(w.err) {
		return w.explain(ctx)
	}
	return fmt.Errorf("%w: %w", ErrTLS, w.err)
}

// Write leaves a failure for Read to find. In TLS 1.3 a server turns down a
// certificate after the handshake, and only a read shows its reason.
func (w *wire) Write(p []byte) (int, error) {
	_, _ = w.Conn.Write(p)
	return len(p), nil
}

func (w *wire) Read(p []byte) (n int, err error) {
	if w.read >= maxReplyBytes {
		w.err = errTooLong
		return 0, w.err
	}
	n, w.err = w.Conn.Read(p[:min(len(p), maxReplyBytes-w.read)])
	w.read += n
	return n, w.err
}

// endWith interrupts reads and writes when ctx ends, until stop is called.
func (w *wire) endWith(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = w.SetDeadline(time.Unix(1, 0)) })
}

// explain says why an exchange has failed.
func (w *wire) explain(ctx context.Context) error {
	switch {
	case w.err == nil:
		return ErrNotRPC
	case errors.Is(w.err, errTooLong):
		return w.err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w: %w", ErrTimeout, ctx.Err())
	case ctx.Err() != nil:
		return ctx.Err()
	case hungUp(w.err):
		return ErrClosed
	}
	return fmt.Errorf("%w: %w", ErrTLS, w.err)
}

// hungUp tells the socket's errors from those of TLS, whose alerts are OpErrors too.
func hungUp(err error) bool {
	if op, is := errors.AsType[*net.OpError](err); is {
		return op.Op == "read" || op.Op == "write"
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
