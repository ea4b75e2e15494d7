package e2e

import (
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func tlsFlags(a *agent) []string {
	files := a.TLS()
	return []string{"--ca-file", files.CA, "--client-cert", files.ClientCert, "--client-key", files.ClientKey}
}

// checkAt is check with the agent's address as a user typed it.
func checkAt(t *testing.T, httpAddr string, args ...string) outcome {
	t.Helper()
	return finish(t, clitest.Start(t, with([]string{"check", "--json", "--http-addr", httpAddr}, args...)...))
}

func TestHTTPAddressInEachForm(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	forms := []string{client.HTTPAddr().String(), client.URL(), client.URL() + "/"}
	if client.HTTPAddr().Port() == 8500 {
		forms = append(forms, client.HTTPAddr().Addr().String())
	}
	for _, form := range forms {
		checkAt(t, form, server.Target()).isJoined()
	}
}

func TestHTTPSWithAClientCertificate(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), consultest.New(t, config{HTTPS: true})
	files := client.TLS()

	ensure(t, client, with(tlsFlags(client), server.Target())...).joins()
	check(t, client, with(tlsFlags(client), "--tls-server-name", consultest.TLSServerName, server.Target())...).isJoined()
	clitest.Command{Args: []string{"check", server.Target()}, Env: []string{
		"CONSUL_HTTP_ADDR=" + client.HTTPAddr().String(), "CONSUL_HTTP_SSL=true",
		"CONSUL_CACERT=" + files.CA, "CONSUL_CLIENT_CERT=" + files.ClientCert, "CONSUL_CLIENT_KEY=" + files.ClientKey,
	}}.Run(t).WantCode(0)
	wantJoins(t, client, 1)
}

func TestHTTPSWithTheWrongCredentials(t *testing.T) {
	t.Parallel()
	client, target := consultest.New(t, config{HTTPS: true}), newClient(t).Target()
	files, foreign := client.TLS(), consultest.NewUnstarted(t, config{HTTPS: true}).TLS()

	for _, c := range []struct {
		names string
		flags []string
	}{
		{"--client-cert", []string{"--ca-file", files.CA}},
		{"--client-cert", []string{"--ca-file", files.CA, "--client-cert", foreign.ClientCert, "--client-key", foreign.ClientKey}},
		{"--ca-file", []string{"--ca-file", foreign.CA, "--client-cert", files.ClientCert, "--client-key", files.ClientKey}},
		{"--tls-server-name", with(tlsFlags(client), "--tls-server-name", "other.example.test")},
	} {
		check(t, client, with(c.flags, target)...).exits(77, "tls_failed").atOnce().says(c.names)
	}
	ensure(t, client, target).exits(77, "tls_failed").within(soon)
	wantJoins(t, client, 0)
}

func TestHTTPIsSpokenToHTTPSAndTheReverse(t *testing.T) {
	t.Parallel()
	secure, plain := consultest.New(t, config{HTTPS: true}), newClient(t)
	checkAt(t, "http://"+secure.HTTPAddr().String(), plain.Target()).exits(77, "tls_failed").says("HTTPS", "https://")
	checkAt(t, "https://"+plain.HTTPAddr().String(), secure.Target()).exits(77, "tls_failed").says("HTTP", "http://")
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), consultest.New(t, config{UnixSocket: true})
	ensure(t, client, server.Target()).joins()
	checkAt(t, client.SocketPath(), server.Target()).isJoined()
	wantJoins(t, client, 1)
}

func TestUnixSocketIsMissing(t *testing.T) {
	t.Parallel()
	down := consultest.NewUnstarted(t, config{UnixSocket: true})
	check(t, down, "--timeout", "90s", consultest.NewAddr(t).String()).exits(69, "agent_unreachable").atOnce().says(down.SocketPath(), "socket")
}

func TestUnixSocketIsForbidden(t *testing.T) {
	t.Parallel()
	var under []string
	switch {
	case os.Geteuid() == 0 && runtime.GOOS == "linux":
		under = []string{"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"} // so that modes bind root too
	case os.Geteuid() <= 0:
		t.Skip("file modes do not bind this user")
	}
	client := consultest.New(t, config{UnixSocket: true})
	if err := os.Chmod(client.SocketPath(), 0); err != nil {
		t.Fatal(err)
	}
	clitest.Command{Under: under, Args: []string{"check", "--http-addr", client.URL(), consultest.NewAddr(t).String()}}.
		Run(t).WantCode(77).WantOutput(client.SocketPath(), "permission denied")
}

func TestHTTPProxyNeverGetsTheToken(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	front := netfault.HTTPProxy(t, netip.AddrPort{}, client.HTTPAddr())
	proxy := netfault.Stall(t, netip.AddrPort{})
	url := "http://" + proxy.Addr().String()

	// Go exempts 127.x from proxies, but not 0.0.0.0, which also means this host.
	clitest.Command{
		Args: []string{"check", "--token", "s3cret", "--http-addr", fmt.Sprintf("0.0.0.0:%d", front.Addr().Port()), server.Target()},
		Env:  []string{"HTTP_PROXY=" + url, "http_proxy=" + url, "HTTPS_PROXY=" + url, "ALL_PROXY=" + url},
	}.Run(t).WantCode(0)
	if proxy.Conns() != 0 {
		t.Errorf("the proxy got %d connections", proxy.Conns())
	}
}

func TestRedirectNeverGetsTheToken(t *testing.T) {
	t.Parallel()
	elsewhere := netfault.Stall(t, netip.AddrPort{})
	front := netfault.HTTPProxy(t, netip.AddrPort{}, consultest.NewAddr(t))
	front.Override("/", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+elsewhere.Addr().String()+r.URL.Path, http.StatusTemporaryRedirect)
	})

	checkAt(t, front.URL(), "--token", "s3cret", consultest.NewAddr(t).String()).exits(69, "agent_unreachable")
	if front.Requests("") == 0 || elsewhere.Conns() != 0 {
		t.Errorf("%d requests were redirected, and %d connections followed", front.Requests(""), elsewhere.Conns())
	}
}

func TestRateLimitedJoinIsRetried(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), newClient(t)
	front := netfault.HTTPProxy(t, netip.AddrPort{}, client.HTTPAddr())
	front.Override("/v1/agent/join/", func(w http.ResponseWriter, _ *http.Request) {
		front.Override("/v1/agent/join/", nil)
		http.Error(w, "rate limit exceeded", http.StatusTooManyRequests)
	})

	finish(t, clitest.Start(t, "ensure", "--json", "--http-addr", front.URL(), server.Target())).joins()
	if got := front.Requests("/v1/agent/join/"); got != 2 {
		t.Errorf("%d join requests, want 2", got)
	}
}
