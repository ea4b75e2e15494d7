//go:build unix

package e2e

import (
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// connectionGauge accepts connections, never answers, and finds how many were
// open at once. Counting handlers would overstate that, since a handler may
// learn late that its client has gone. So at each new connection it asks the
// kernel which of the earlier ones are still open.
type connectionGauge struct {
	mu       sync.Mutex
	open     []*net.TCPConn
	peak     int
	accepted []string // the target of each connection
}

func (g *connectionGauge) listen(t *testing.T) (target string) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(consultest.NewAddr(t)))
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			defer conn.Close() // each stays open until the listener closes
			g.add(conn)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

func (g *connectionGauge) add(conn *net.TCPConn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.accepted = append(g.accepted, conn.LocalAddr().String())
	g.open = slices.DeleteFunc(append(g.open, conn), clientHasGone)
	g.peak = max(g.peak, len(g.open))
}

// clientHasGone reads whatever has arrived, without waiting for more.
func clientHasGone(conn *net.TCPConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return true
	}
	_ = raw.Control(func(fd uintptr) {
		buffer := make([]byte, 4096)
		for n := 1; n > 0; {
			n, err = syscall.Read(int(fd), buffer)
		}
	})
	return !errors.Is(err, syscall.EAGAIN)
}

func TestConnectionsAreBoundedAndShuffled(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	client := newClient(t)
	var gauge connectionGauge
	targets := make([]string, 400)
	for i := range targets {
		targets[i] = gauge.listen(t)
	}
	start(t, "check", client, with(targets, "--timeout", "3s")...).Wait().WantCode(1)

	gauge.mu.Lock()
	defer gauge.mu.Unlock()
	const promised = 32 // in docs/join-reference.md
	t.Logf("at most %d of %d connections at once", gauge.peak, len(gauge.accepted))
	if gauge.peak == 0 || gauge.peak > promised {
		t.Errorf("%d connections at once, want 1 to %d", gauge.peak, promised)
	}
	for half := range slices.Chunk(targets, len(targets)/2) {
		if !slices.ContainsFunc(gauge.accepted, func(target string) bool { return slices.Contains(half, target) }) {
			t.Errorf("no connection to the half of the list that starts at %s", half[0])
		}
	}
}
