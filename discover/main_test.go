package discover_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newDNS returns a DNS server, and a resolver that asks only that one.
func newDNS(t *testing.T) (*dnstest.Server, *discover.Resolver) {
	server := dnstest.New(t)
	return server, &discover.Resolver{DNSServers: []netip.AddrPort{server.Addr()}}
}

func ips(texts ...string) []netip.Addr {
	out := make([]netip.Addr, len(texts))
	for i, text := range texts {
		out[i] = netip.MustParseAddr(text)
	}
	return out
}

func resolve(t *testing.T, r *discover.Resolver, text string) discover.Result {
	t.Helper()
	result := r.Resolve(t.Context(), parseOne(t, text))
	if (result.Err != nil) != (len(result.Endpoints) == 0) {
		t.Errorf("%s: %d endpoints with error %v", text, len(result.Endpoints), result.Err)
	}
	return result
}

// describe shows each endpoint as "IP[:PORT] VIA...".
func describe(endpoints []discover.Endpoint) []string {
	var out []string
	for _, e := range endpoints {
		address := e.IP.String()
		if e.Port != 0 {
			address = netip.AddrPortFrom(e.IP, e.Port).String()
		}
		out = append(out, strings.Join(append([]string{address}, e.Via...), " "))
	}
	return out
}

func wantEndpoints(t *testing.T, result discover.Result, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, describe(result.Endpoints)); diff != "" {
		t.Errorf("error %v, endpoints (-want +got):\n%s", result.Err, diff)
	}
}

func wantError(t *testing.T, result discover.Result, says string) {
	t.Helper()
	if result.Err == nil || !strings.Contains(result.Err.Error(), says) {
		t.Errorf("got %d endpoints and error %v, want an error that says %q", len(result.Endpoints), result.Err, says)
	}
}

func wantStrings(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
