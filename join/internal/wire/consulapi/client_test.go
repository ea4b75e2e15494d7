package consulapi

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const testToken = "0b9c3f52-6a1d-4e77-8d20-5f3a9c1e7b44"

func gossipAt(n byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, n}), 8301)
}

func clientOf(t *testing.T, config Config, handler http.HandlerFunc) *Client {
	t.Helper()
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	config.Address = listener.URL
	c, err := New(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAgentAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"host:8500":               "http://host:8500",
		"http://host:8500/":       "http://host:8500",
		"HTTPS://host:8501":       "https://host:8501",
		"https://host/consul/":    "https://host/consul",
		"host":                    "http://host:8500",
		"::1":                     "http://[::1]:8500",
		"[::1]":                   "http://[::1]:8500",
		"unix:///run/consul.sock": "unix:///run/consul.sock",
		"/run/consul.sock":        "unix:///run/consul.sock",
	} {
		if got, err := ParseAddress(" " + typed + "\n"); err != nil || got.String() != want {
			t.Errorf("%q: got %v and %v, want %s", typed, got, err, want)
		}
	}
	for _, typed := range []string{"", "unix://", "ftp://host", "host:", "host:0", "host:99999", "host:http", "a b", "http://me:sesame@host", "host?token=sesame"} {
		if got, err := ParseAddress(typed); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: got %v and %v", typed, got, err)
		}
	}
}

// Those of these answers that Consul 1.7.3 gives are also provoked for real, in the end-to-end tests.
func TestTheAgentsAnswersToAJoin(t *testing.T) {
	for body, want := range map[string]report.Code{
		"dial tcp 192.0.2.1:8301: connect: connection refused":                    report.CodeJoinFailed,
		"read tcp 192.0.2.7:4711->192.0.2.1:8300: read: connection reset by peer": report.CodeJoinFailed,
		"EOF":                           report.CodeJoinFailed,
		"received invalid msgType (72)": report.CodeNotGossipPort,
		"No installed keys could decrypt the message":                report.CodeWrongGossipKey,
		"no installed keys could decrypt the message":                report.CodeWrongGossipKey,
		"Remote state is encrypted and encryption is not configured": report.CodeWrongGossipKey,
		"Encryption is configured but remote state is not encrypted": report.CodeWrongGossipKey,
		"Member 's1' part of wrong datacenter 'dc2'":                 report.CodeWrongDatacenter,
		"Member 's1' has conflicting node ID 'x' with member 's2'":   report.CodeNodeIDConflict,
		"Member 'c1' is not a server":                                report.CodeWrongPool,
		"received invalid msgType (0)":                               report.CodeNotGossipPort,
		"Member 'c1' part of segment 'alpha'; not in this edition":   report.CodeWrongPool,
		"Member 'c1' part of wrong partition 'web'":                  report.CodeWrongPool,
		"WAN Federation is disabled":                                 report.CodeWANUnavailable,
		"Serf can't Join after Leave or Shutdown":                    report.CodeAgentLeft,
	} {
		c := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "1 error occurred:\n\t* Failed to join 192.0.2.1: "+body+"\n\n", http.StatusInternalServerError)
		})
		got, _ := errors.AsType[*report.Error](c.Join(t.Context(), cluster.LAN, gossipAt(1)))
		if got == nil || got.Reason != want || strings.Contains(got.Message, "4711") || strings.Contains(got.Message, "error occurred") {
			t.Errorf("%q: got %#v, want %s", body, got, want)
		}
	}
	for _, code := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		c := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
		if got, _ := errors.AsType[*report.Error](c.Join(t.Context(), cluster.LAN, gossipAt(1))); got == nil ||
			got.Reason != report.CodeJoinFailed {
			t.Errorf("%d: got %#v, want a failure that is retried", code, got)
		}
	}
}

func TestAJoinsAddressStaysInItsPathSegment(t *testing.T) {
	var asked string
	c := clientOf(t, Config{}, func(_ http.ResponseWriter, r *http.Request) { asked = r.RequestURI })
	err := c.Join(t.Context(), cluster.LAN, netip.MustParseAddrPort("[fe80::1%/../../leave?wan=1]:8301"))
	if err == nil || asked != "" {
		t.Errorf("the agent was asked %q, with error %v", asked, err)
	}
}

func TestTheTokenIsNeitherRedirectedNorEchoed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	for name, handler := range map[string]http.HandlerFunc{
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		},
		"a denial": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, fmt.Sprint(r.Header), http.StatusForbidden)
		},
		"not JSON": func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get(tokenHeader)) },
	} {
		_, err := clientOf(t, Config{Token: testToken, BasicAuth: "me:sesame"}, handler).Self(t.Context())
		if err == nil || strings.Contains(err.Error(), testToken) || strings.Contains(err.Error(), "bWU6c2VzYW1l") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheClientTakesNothingFromTheEnvironment(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("an address from the environment was called")
	}))
	defer elsewhere.Close()
	for name, value := range map[string]string{
		"CONSUL_HTTP_ADDR": elsewhere.URL, "HTTP_PROXY": elsewhere.URL, "CONSUL_HTTP_SSL": "true",
		"CONSUL_HTTP_TOKEN": testToken, "CONSUL_HTTP_TOKEN_FILE": "/no/such/file", "CONSUL_HTTP_AUTH": "me:sesame",
		"CONSUL_CACERT": "/no/such/file", "CONSUL_CAPATH": "/no/such/dir", "CONSUL_CLIENT_CERT": "/no/such/file",
		"CONSUL_NAMESPACE": "web", "CONSUL_PARTITION": "web", "CONSUL_HTTP_SSL_VERIFY": "false",
	} {
		t.Setenv(name, value)
	}
	for _, token := range []string{"", testToken, "another"} {
		var sent atomic.Value
		c := clientOf(t, Config{Token: token}, func(_ http.ResponseWriter, r *http.Request) {
			sent.Store(r.RequestURI + " " + r.Header.Get(tokenHeader) + r.Header.Get("Authorization"))
		})
		err := c.Join(t.Context(), cluster.LAN, gossipAt(1))
		if want := "/v1/agent/join/192.0.2.1:8301 " + token; err != nil || sent.Load() != want {
			t.Errorf("sent %q, with error %v; want %q", sent.Load(), err, want)
		}
	}

	untrusted := httptest.NewUnstartedServer(elsewhere.Config.Handler)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	c, err := New(t.Context(), Config{Address: untrusted.URL})
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.Self(t.Context())
	if _, rejected := errors.AsType[*tls.CertificateVerificationError](err); !rejected {
		t.Errorf("with an unknown CA: got %v", err)
	}
}

func TestEachReadAsksForItsConsistencyWithNoToken(t *testing.T) {
	var asked []string
	c := clientOf(t, Config{Token: testToken}, func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.RequestURI+r.Header.Get(tokenHeader))
		fmt.Fprint(w, "null")
	})
	err := cmp.Or(c.ReachLeader(t.Context()), c.ReadConsistently(t.Context()))
	want := []string{"/v1/health/node/consul-join?leader=", "/v1/catalog/node/consul-join?consistent="}
	if err != nil || !slices.Equal(asked, want) {
		t.Errorf("asked %q, with error %v", asked, err)
	}
}

func TestANodeNameStaysTextInTheURL(t *testing.T) {
	var asked []string
	c := clientOf(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.RequestURI)
		fmt.Fprint(w, "null")
	})
	_, err := c.CatalogNode(t.Context(), "a?b#c")
	if want := []string{"/v1/catalog/node/a%3Fb%23c?stale="}; err != nil || !slices.Equal(asked, want) {
		t.Errorf("asked %q, with error %v", asked, err)
	}
}

func TestAnUnhealthyServerIsNotARateLimit(t *testing.T) {
	for body, isReport := range map[string]bool{`{"Servers": [{"Name": "s1"}]}`: true, "rate limit exceeded": false} {
		c := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, body, http.StatusTooManyRequests)
		})
		if servers, err := c.ServerHealth(t.Context()); (len(servers) == 1) != isReport || Limits(err) == isReport {
			t.Errorf("%s: got %v and %v", body, servers, err)
		}
	}
}

func TestAReplyPastTheLimitIsRefused(t *testing.T) {
	c := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "[]")
		for padding := []byte(strings.Repeat(" ", 1<<20)); ; {
			if _, err := w.Write(padding); err != nil {
				return
			}
		}
	})
	if _, err := c.Members(t.Context(), cluster.LAN); err == nil || !strings.Contains(err.Error(), "128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestSelfCopesWithAnotherDebugConfig(t *testing.T) {
	const stable = `"Member": {"Name": "s1", "Addr": "192.0.2.1", "Port": 8301, "Status": 1, "Tags": {"role": "consul", "wan_join_port": "9302"}}`
	for _, reply := range []string{`{` + stable + `}`, `{"DebugConfig": {"DataDir": 7, "RetryJoinLAN": {}}, ` + stable + `}`} {
		self, err := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }).Self(t.Context())
		if err != nil || self.LAN.Advertise != gossipAt(1) || self.WAN.Advertise.String() != "192.0.2.1:9302" {
			t.Errorf("%s: got %+v and %v", reply, self, err)
		}
	}
}

func TestTheStatusAPIsWordsAreTheSameInEachRound(t *testing.T) {
	var round atomic.Int32
	c := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
		words := fmt.Sprintf("dial tcp 192.0.2.7:471%d->192.0.2.%[1]d:8300: x509: expired: current time 2030-01-01T00:00:0%[1]dZ is after 2029", round.Add(1))
		http.Error(w, words, http.StatusInternalServerError)
	})
	for range 2 {
		if _, err := c.Raft(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "500 x509: expired: after 2029") {
			t.Errorf("got %v", err)
		}
	}
}
