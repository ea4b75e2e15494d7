// Package netfault puts servers that are silent, slow or lying at loopback
// addresses, and proxies that count what passes through them.
//
// Each Start function takes the address to listen at, where the zero value
// means any free port of 127.0.0.1, and returns something to Close. Each has a
// twin for tests, named without Start, that closes it when the test ends.
package netfault

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// Server is a TCP server that counts its connections.
type Server struct {
	listener *net.TCPListener
	stop     context.CancelFunc
	handlers sync.WaitGroup

	accepted, withData, open atomic.Int64
}

// A handler serves one connection, which is closed when it returns or ctx ends.
type handler func(ctx context.Context, conn *clientConn)

func orAnyPort(addr netip.AddrPort) netip.AddrPort {
	if addr.IsValid() {
		return addr
	}
	return netip.AddrPortFrom(loopback.Localhost, 0)
}

func listen(addr netip.AddrPort) (*net.TCPListener, error) {
	return net.ListenTCP("tcp", net.TCPAddrFromAddrPort(orAnyPort(addr)))
}

func addrOf(listener net.Listener) netip.AddrPort {
	return netip.MustParseAddrPort(listener.Addr().String())
}

func serve(addr netip.AddrPort, handle handler) (*Server, error) {
	listener, err := listen(addr)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{listener: listener, stop: stop}
	s.handlers.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.accepted.Add(1)
			s.open.Add(1)
			s.handlers.Go(func() {
				defer s.open.Add(-1)
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				handle(ctx, &clientConn{tcp: conn, server: s})
			})
		}
	})
	return s, nil
}

// Addr is where the server listens.
func (s *Server) Addr() netip.AddrPort { return addrOf(s.listener) }

// Conns is how many connections the server has accepted.
func (s *Server) Conns() int { return int(s.accepted.Load()) }

// DataConns is how many clients have sent at least a byte. A look or a join
// counts; a bare dial does not.
func (s *Server) DataConns() int { return int(s.withData.Load()) }

// OpenConns is how many connections the server is still serving.
func (s *Server) OpenConns() int { return int(s.open.Load()) }

// Close stops listening and drops every connection. It may be called twice.
func (s *Server) Close() {
	s.listener.Close()
	s.stop()
	s.handlers.Wait()
}

// clientConn tells its server when the client first sends data.
type clientConn struct {
	tcp     *net.TCPConn
	server  *Server
	sawData bool
}

func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.tcp.Read(p)
	if n > 0 && !c.sawData {
		c.sawData = true
		c.server.withData.Add(1)
	}
	return n, err
}

func (c *clientConn) Write(p []byte) (int, error) { return c.tcp.Write(p) }
