package netfault

import (
	"context"
	"io"
	"math/rand/v2"
	"net/netip"
	"time"
)

// stateHeader opens a memberlist state exchange: the message type, then a
// msgpack map that announces two billion nodes and as many bytes of state.
const stateHeader = "\x06\x83\xa5Nodes\xce\x7f\xff\xff\xff\xacUserStateLen\xce\x7f\xff\xff\xff\xa4Join\xc2"

// StartStall accepts connections, reads them, and never answers.
func StartStall(addr netip.AddrPort) (*Server, error) {
	return serve(addr, func(_ context.Context, conn *clientConn) {
		_, _ = io.Copy(io.Discard, conn)
	})
}

// StartReply answers every client that speaks with the same bytes, and then
// keeps the connection open.
func StartReply(addr netip.AddrPort, reply []byte) (*Server, error) {
	return answer(addr, func(_ context.Context, conn io.ReadWriter) {
		if _, err := conn.Write(reply); err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
	})
}

// StartGarbage answers with random bytes, the same each time, without end.
func StartGarbage(addr netip.AddrPort) (*Server, error) {
	return answer(addr, func(_ context.Context, conn io.ReadWriter) {
		_, _ = io.Copy(conn, rand.NewChaCha8([32]byte{}))
	})
}

// StartHugeLength answers as a gossip peer that announces two billion members.
func StartHugeLength(addr netip.AddrPort) (*Server, error) {
	return StartReply(addr, []byte(stateHeader))
}

// StartTrickle answers as a gossip peer would, but at a byte a second.
func StartTrickle(addr netip.AddrPort) (*Server, error) {
	return answer(addr, func(ctx context.Context, conn io.ReadWriter) {
		for i := range len(stateHeader) {
			if _, err := conn.Write([]byte{stateHeader[i]}); err != nil || !sleep(ctx, time.Second) {
				return
			}
		}
	})
}

// answer calls reply once the client has spoken.
func answer(addr netip.AddrPort, reply func(context.Context, io.ReadWriter)) (*Server, error) {
	return serve(addr, func(ctx context.Context, conn *clientConn) {
		if _, err := conn.Read(make([]byte, 64<<10)); err == nil {
			reply(ctx, conn)
		}
	})
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
