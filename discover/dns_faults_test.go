package discover_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestASparesNoDoesNotOverruleASlowServer(t *testing.T) {
	t.Parallel()
	private, public := dnstest.New(t), dnstest.New(t)
	private.SetAddrs("consul.test", ips(a)...)
	private.SetFault(dnstest.FaultSlow)
	r := &discover.Resolver{DNSServers: []netip.AddrPort{private.Addr(), public.Addr()}}
	wantEndpoints(t, resolve(t, r, "consul.test."), a)
}

func TestNoiseBeforeTheAnswerIsIgnored(t *testing.T) {
	server, r := newDNS(t)
	server.SetAddrs("consul.test", ips(a)...)
	server.SetFault(dnstest.FaultNoise)
	wantEndpoints(t, resolve(t, r, "consul.test."), a)
}

func TestAnAnswerThatWasCutShortSaysSo(t *testing.T) {
	server, r := newDNS(t)
	var addrs []netip.Addr
	var records []dnstest.SRV
	host := strings.Repeat(strings.Repeat("x", 60)+".", 4) + "test"
	server.SetAddrs(host, ips(a)...)
	for ip := netip.MustParseAddr("10.0.0.1"); len(addrs) < 9000; ip = ip.Next() {
		addrs, records = append(addrs, ip), append(records, dnstest.SRV{Host: host, Port: uint16(len(addrs) + 1)})
	}
	server.SetAddrs("many.test", addrs...)
	server.SetAddrs("fits.test", addrs[:4000]...)
	server.SetSRV("_many._tcp.test", records...)
	for name, want := range map[string]bool{"many.test.": true, "_many._tcp.test.": true, "fits.test.": false} {
		result := resolve(t, r, name)
		if said := strings.Contains(strings.Join(result.Warnings, "\n"), "cut short"); result.Err != nil || said != want || result.Partial != want {
			t.Errorf("%s: %d addresses, error %v, warnings %q", name, len(result.Endpoints), result.Err, result.Warnings)
		}
	}
}
