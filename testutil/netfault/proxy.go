package netfault

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// StartProxy is a TCP load balancer: it hands each connection to the next of
// the backends, after waiting for delay. It carries no UDP.
func StartProxy(addr netip.AddrPort, delay time.Duration, backends ...netip.AddrPort) (*Server, error) {
	if len(backends) == 0 {
		return nil, errors.New("a proxy needs a backend")
	}
	var turn atomic.Int64
	return serve(addr, func(ctx context.Context, client *clientConn) {
		next := backends[int(turn.Add(1)-1)%len(backends)]
		if !sleep(ctx, delay) {
			return
		}
		backend, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, next)
		if err != nil {
			return
		}
		defer backend.Close()
		defer context.AfterFunc(ctx, func() { backend.Close() })()

		var upstream sync.WaitGroup
		upstream.Go(func() { relay(backend, client) })
		relay(client.tcp, backend)
		upstream.Wait()
	})
}

// relay passes on a half-close, so that the other direction can finish.
func relay(to *net.TCPConn, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil {
		to.Close()
		return
	}
	_ = to.CloseWrite()
}
