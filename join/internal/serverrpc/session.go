package serverrpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"

	msgpackrpc "github.com/hashicorp/net-rpc-msgpackrpc/v2"

	"github.com/consul-join/consul-join/internal/unpack"
)

// session makes calls on one connection, one after another.
type session struct {
	conn     *wire
	requests rpc.ClientCodec // for writing only, since its decoder believes the lengths in a reply
	decoder  unpack.Decoder
	arrived  []byte
}

func newSession(conn *wire) *session {
	return &session{conn: conn, requests: msgpackrpc.NewCodec(false, true, conn)}
}

// declinedError is [ErrDeclined] with the server's words.
type declinedError string

func (e declinedError) Error() string { return fmt.Sprintf("%v: %.200q", ErrDeclined, string(e)) }
func (e declinedError) Unwrap() error { return ErrDeclined }

func call[Reply any](ctx context.Context, s *session, method string, args any) (reply Reply, err error) {
	defer s.conn.endWith(ctx)()
	defer func() {
		// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
		if recover() != nil {
			err = ErrNotRPC
		}
	}()
	var header rpc.Response
	if s.requests.WriteRequest(&rpc.Request{ServiceMethod: method}, args) != nil || s.next(&header) != nil {
		return reply, s.conn.explain(ctx)
	}
	if header.Error == "" && s.next(&reply) == nil {
		return reply, nil
	}
	// An error comes with a body too, and counts only if that is sound.
	if header.Error != "" && s.next(new(any)) == nil {
		return reply, declinedError(header.Error)
	}
	return reply, s.conn.explain(ctx)
}

// next decodes a value once all of it has arrived.
func (s *session) next(into any) error {
	var chunk [4096]byte
	for {
		rest, err := s.decoder.Decode(s.arrived, into)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			s.arrived = rest
			return err
		}
		n, err := io.ReadAtLeast(s.conn, chunk[:], 1)
		if err != nil {
			return err
		}
		s.arrived = append(s.arrived, chunk[:n]...)
	}
}
