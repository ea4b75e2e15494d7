package discover_test

import (
	"context"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestTheHostsFirstServerIsSilent(t *testing.T) {
	if !enterNamespaces(t) {
		return
	}
	// With this timeout, no look-up that waits for the first server ends in time.
	const config = "nameserver 127.0.0.1\nnameserver 127.0.0.2\nsearch a.test b.test c.test d.test e.test f.test\noptions timeout:30\n"
	must(t, unix.Mount(writeFile(t, config, 0o644), "/etc/resolv.conf", "", unix.MS_BIND, ""))
	first, err := dnstest.StartAt(netip.MustParseAddrPort("127.0.0.1:53"))
	must(t, err)
	defer first.Close()
	second, err := dnstest.StartAt(netip.MustParseAddrPort("127.0.0.2:53"))
	must(t, err)
	defer second.Close()
	first.SetAddrs("consul.f.test", ips(a)...)
	second.SetAddrs("consul.f.test", ips(b)...)
	second.SetSRV("_gossip._tcp.f.test", dnstest.SRV{Host: "consul.f.test", Port: 9301})
	r := new(discover.Resolver)

	wantEndpoints(t, resolve(t, r, "consul"), a)

	first.SetFault(dnstest.FaultSilent)
	before := first.Queries()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	wantEndpoints(t, r.Resolve(ctx, parseOne(t, "consul")), b)
	if asked := first.Queries() - before; asked >= 2*6 {
		t.Errorf("the silent server got %d questions, so each search domain waited for it", asked)
	}
	wantEndpoints(t, resolve(t, r, "_gossip._tcp"), b+":9301 consul.f.test")
	wantError(t, resolve(t, r, "nosuch"), "no such host")
}
