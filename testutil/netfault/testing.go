package netfault

import (
	"errors"
	"net/netip"
	"testing"
	"time"
)

// BlackHole is [StartBlackHole] for a test.
func BlackHole(t testing.TB, addr netip.AddrPort) *Hole {
	t.Helper()
	fault, err := StartBlackHole(addr)
	return adopt(t, fault, err)
}

// Stall is [StartStall] for a test.
func Stall(t testing.TB, addr netip.AddrPort) *Server {
	t.Helper()
	fault, err := StartStall(addr)
	return adopt(t, fault, err)
}

// Reply is [StartReply] for a test.
func Reply(t testing.TB, addr netip.AddrPort, reply []byte) *Server {
	t.Helper()
	fault, err := StartReply(addr, reply)
	return adopt(t, fault, err)
}

// Garbage is [StartGarbage] for a test.
func Garbage(t testing.TB, addr netip.AddrPort) *Server {
	t.Helper()
	fault, err := StartGarbage(addr)
	return adopt(t, fault, err)
}

// HugeLength is [StartHugeLength] for a test.
func HugeLength(t testing.TB, addr netip.AddrPort) *Server {
	t.Helper()
	fault, err := StartHugeLength(addr)
	return adopt(t, fault, err)
}

// Trickle is [StartTrickle] for a test.
func Trickle(t testing.TB, addr netip.AddrPort) *Server {
	t.Helper()
	fault, err := StartTrickle(addr)
	return adopt(t, fault, err)
}

// Proxy is [StartProxy] for a test.
func Proxy(t testing.TB, addr netip.AddrPort, delay time.Duration, backends ...netip.AddrPort) *Server {
	t.Helper()
	fault, err := StartProxy(addr, delay, backends...)
	return adopt(t, fault, err)
}

// HTTPProxy is [StartHTTPProxy] for a test.
func HTTPProxy(t testing.TB, addr, agent netip.AddrPort) *APIProxy {
	t.Helper()
	fault, err := StartHTTPProxy(addr, agent)
	return adopt(t, fault, err)
}

func adopt[F interface{ Close() }](t testing.TB, fault F, err error) F {
	t.Helper()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fault.Close)
	return fault
}
