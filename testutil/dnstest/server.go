// Package dnstest runs a real DNS server on loopback, for tests and the demo.
//
// The server answers over UDP and TCP, as a recursive resolver would: it
// follows CNAMEs, says NXDOMAIN for a name that it was not given, and truncates
// an answer that is too big for UDP. Records and faults may be changed while it
// runs.
package dnstest

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/miekg/dns"
)

// SRV is one SRV record.
type SRV struct {
	Host string
	Port uint16
}

// Server is a running DNS server. It is safe for concurrent use.
type Server struct {
	addr      netip.AddrPort
	listeners []*dns.Server
	closeOnce sync.Once

	mu         sync.Mutex
	addrs      map[string][]netip.Addr
	cnames     map[string]string
	srvs       map[string][]SRV
	fault      Fault
	nameFaults map[string]Fault
	queries    int
	ttls       map[string]uint32
}

// New starts a server on a free loopback port, and closes it when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Start starts a server on a free loopback port.
func Start() (*Server, error) {
	return StartAt(netip.MustParseAddrPort("127.0.0.1:0"))
}

// StartAt starts a server on addr. Port 0 picks a free port.
func StartAt(addr netip.AddrPort) (*Server, error) {
	udp, tcp, err := listen(addr)
	if err != nil {
		return nil, fmt.Errorf("start a DNS server on %s: %w", addr, err)
	}
	s := &Server{
		addr:       netip.AddrPortFrom(addr.Addr(), portOf(tcp)),
		addrs:      map[string][]netip.Addr{},
		cnames:     map[string]string{},
		srvs:       map[string][]SRV{},
		nameFaults: map[string]Fault{},
		ttls:       map[string]uint32{},
	}
	if err := errors.Join(s.serve(&dns.Server{PacketConn: udp}), s.serve(&dns.Server{Listener: tcp})); err != nil {
		s.Close()
		return nil, fmt.Errorf("start a DNS server on %s: %w", addr, err)
	}
	return s, nil
}

// listen binds one port for both protocols. A port that is free for TCP may be
// taken for UDP, so it tries others when the choice is its own.
func listen(addr netip.AddrPort) (*net.UDPConn, *net.TCPListener, error) {
	const maxTries = 20
	for try := 1; ; try++ {
		tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
		if err != nil {
			return nil, nil, err
		}
		udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(addr.Addr(), portOf(tcp))))
		if err == nil {
			// Room for a burst of queries. A smaller buffer only causes retries.
			_ = udp.SetReadBuffer(4 << 20)
			return udp, tcp, nil
		}
		_ = tcp.Close()
		if addr.Port() != 0 || try == maxTries {
			return nil, nil, err
		}
	}
}

func portOf(l *net.TCPListener) uint16 {
	return netip.MustParseAddrPort(l.Addr().String()).Port()
}

func (s *Server) serve(l *dns.Server) error {
	started := make(chan error, 2)
	l.Handler = dns.HandlerFunc(s.handle)
	l.NotifyStartedFunc = func() { started <- nil }
	go func() { started <- l.ActivateAndServe() }()
	s.listeners = append(s.listeners, l)
	return <-started
}

// Addr is where the server listens, for both UDP and TCP.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// SetAddrs replaces the name's CNAME or addresses. With none, it removes them.
func (s *Server) SetAddrs(name string, ips ...netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name = dns.CanonicalName(name)
	delete(s.cnames, name)
	s.addrs[name] = slices.Clone(ips)
}

// SetCNAME makes name an alias of target. An empty target removes the alias.
func (s *Server) SetCNAME(name, target string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name = dns.CanonicalName(name)
	if target == "" {
		delete(s.cnames, name)
		return
	}
	delete(s.addrs, name)
	s.cnames[name] = dns.Fqdn(target)
}

// SetSRV replaces the name's SRV records. With none, it removes them.
func (s *Server) SetSRV(name string, records ...SRV) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.srvs[dns.CanonicalName(name)] = slices.Clone(records)
}

// SetTTL sets the TTL of a name's records, in seconds. By default it is zero.
func (s *Server) SetTTL(name string, seconds uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ttls[dns.CanonicalName(name)] = seconds
}

// SetFault makes the server misbehave for every name, until it is set to FaultNone.
func (s *Server) SetFault(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// SetNameFault makes the server misbehave for questions about one name.
func (s *Server) SetNameFault(name string, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nameFaults[dns.CanonicalName(name)] = f
}

// Queries is how many questions have arrived, answered or not.
func (s *Server) Queries() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queries
}

// Close stops the server and frees its port. It may be called more than once.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		for _, l := range s.listeners {
			_ = l.Shutdown() // fails only for a listener that never started
		}
	})
}
