package netfault

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"testing"
	"time"
)

var anyPort netip.AddrPort

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func say(t *testing.T, addr netip.AddrPort, text string) *net.TCPConn {
	t.Helper()
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(addr))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	must(t, err)
	return conn
}

func TestBlackHoleNeverAnswersADial(t *testing.T) {
	t.Parallel()
	hole := BlackHole(t, anyPort)
	for range 3 {
		_, err := net.DialTimeout("tcp", hole.Addr().String(), 200*time.Millisecond)
		if netErr, ok := errors.AsType[net.Error](err); !ok || !netErr.Timeout() {
			t.Fatalf("dial: %v, want a timeout", err)
		}
	}
}

func TestStallAcceptsAndSaysNothing(t *testing.T) {
	t.Parallel()
	conn := say(t, Stall(t, anyPort).Addr(), "hello")
	must(t, conn.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read %d bytes, %v", n, err)
	}
}

func TestHostileServersAnswerOnceSpokenTo(t *testing.T) {
	t.Parallel()
	for server, size := range map[*Server]int64{
		Garbage(t, anyPort):    1 << 20,
		HugeLength(t, anyPort): int64(len(stateHeader)),
		Trickle(t, anyPort):    2,
	} {
		if _, err := io.CopyN(io.Discard, say(t, server.Addr(), "hello"), size); err != nil {
			t.Errorf("reading %d bytes: %v", size, err)
		}
	}
}

func TestProxyRotatesPassesOnHalfClosesAndCounts(t *testing.T) {
	t.Parallel()
	backend := func(name string) netip.AddrPort {
		server, err := serve(anyPort, func(_ context.Context, conn *clientConn) {
			request, _ := io.ReadAll(conn)
			_, _ = io.WriteString(conn, name+string(request))
		})
		return adopt(t, server, err).Addr()
	}
	proxy := Proxy(t, anyPort, time.Millisecond, backend("a:"), backend("b:"))
	for _, turn := range []struct{ send, want string }{{"1", "a:1"}, {"", "b:"}, {"3", "a:3"}} {
		conn := say(t, proxy.Addr(), turn.send)
		must(t, conn.CloseWrite())
		if got, err := io.ReadAll(conn); err != nil || string(got) != turn.want {
			t.Errorf("got %q, %v; want %q", got, err, turn.want)
		}
	}
	if proxy.Conns() != 3 || proxy.DataConns() != 2 {
		t.Errorf("%d connections, %d with data; want 3 and 2", proxy.Conns(), proxy.DataConns())
	}
}

func TestHTTPProxyCountsAndOverrides(t *testing.T) {
	t.Parallel()
	agent := httptest.NewServer(http.NotFoundHandler())
	defer agent.Close()
	proxy := HTTPProxy(t, anyPort, addrOf(agent.Listener))
	proxy.Override("/v1/status/", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	for path, want := range map[string]int{"/v1/agent/self": 404, "/v1/agent/members": 404, "/v1/status/peers": 418} {
		resp, err := http.Get(proxy.URL() + path)
		must(t, err)
		resp.Body.Close()
		if resp.StatusCode != want {
			t.Errorf("%s: %d, want %d", path, resp.StatusCode, want)
		}
	}
	if agent, all := proxy.Requests("/v1/agent/"), proxy.Requests(""); agent != 2 || all != 3 {
		t.Errorf("counted %d of %d, want 2 of 3", agent, all)
	}
}
