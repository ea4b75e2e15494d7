package serverrpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/rpc"

	msgpackrpc "github.com/hashicorp/net-rpc-msgpackrpc/v2"

	"github.com/consul-join/consul-join/internal/unpack"
)

// Line is an open connection to a server, which takes one call after another.
type Line struct {
	conn     *wire
	requests rpc.ClientCodec // for writing only, since its decoder believes the lengths in a reply
	decoder  unpack.Decoder
	arrived  []byte
}

func newLine(conn *wire) *Line {
	return &Line{conn: conn, requests: msgpackrpc.NewCodec(false, true, conn)}
}

// Dial opens a line. Its errors, and the line's, are Ask's.
func Dial(ctx context.Context, r Request) (*Line, error) {
	var config *tls.Config
	if r.TLS != nil {
		var err error
		config, err = r.TLS.config(ctx)
		if err != nil {
			return nil, failure(ErrTLSFiles, err)
		}
	}
	w, err := connect(ctx, r)
	if err != nil {
		return nil, err
	}
	if config != nil {
		if err := w.secure(ctx, config); err != nil {
			w.Close()
			return nil, err
		}
	}
	_, _ = w.Write([]byte{carriesRPC})
	return newLine(w), nil
}

// Close hangs up.
func (l *Line) Close() { _ = l.conn.Close() }

// declinedError is [ErrDeclined] with the server's words.
type declinedError string

func (e declinedError) Error() string { return fmt.Sprintf("%v: %.200q", ErrDeclined, string(e)) }
func (e declinedError) Unwrap() error { return ErrDeclined }

func call[Reply any](ctx context.Context, l *Line, method string, args any) (reply Reply, err error) {
	defer l.conn.endWith(ctx)()
	defer func() {
		// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
		if recover() != nil {
			err = ErrNotRPC
		}
	}()
	var header rpc.Response
	if l.requests.WriteRequest(&rpc.Request{ServiceMethod: method}, args) != nil || l.next(&header) != nil {
		return reply, l.conn.explain(ctx)
	}
	if header.Error == "" && l.next(&reply) == nil {
		return reply, nil
	}
	// An error comes with a body too, and counts only if that is sound.
	if header.Error != "" && l.next(new(any)) == nil {
		return reply, declinedError(header.Error)
	}
	return reply, l.conn.explain(ctx)
}

// next decodes a value once all of it has arrived.
func (l *Line) next(into any) error {
	var chunk [4096]byte
	for {
		rest, err := l.decoder.Decode(l.arrived, into)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			l.arrived = rest
			return err
		}
		n, err := io.ReadAtLeast(l.conn, chunk[:], 1)
		if err != nil {
			return err
		}
		l.arrived = append(l.arrived, chunk[:n]...)
	}
}
