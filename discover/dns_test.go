package discover_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func setChain(server *dnstest.Server) {
	server.SetCNAME("consul.test", "Lb.Test")
	server.SetCNAME("lb.test", "servers.test")
	server.SetAddrs("servers.test", ips(b, a, a)...)
}

func TestCNAMEChainCostsNoExtraQuery(t *testing.T) {
	server, r := newDNS(t)
	setChain(server)
	// A slow machine resends questions, so take the best of several tries.
	fewest := 100
	for range 5 {
		before := server.Queries()
		result := resolve(t, r, "consul.test.:8301")
		wantEndpoints(t, result, a+":8301", b+":8301")
		wantStrings(t, result.CNAMEs, "lb.test", "servers.test")
		fewest = min(fewest, server.Queries()-before)
	}
	if fewest != 2 {
		t.Errorf("%d queries, want one for each address family", fewest)
	}
}

func TestTheTTLIsTheShortestOnTheWay(t *testing.T) {
	server, r := newDNS(t)
	setChain(server)
	server.SetSRV("_consul._tcp.test", dnstest.SRV{Host: "servers.test", Port: 8301})
	ttls := map[string]uint32{"consul.test": 300, "lb.test": 60, "servers.test": 90, "_consul._tcp.test": 120}
	for name, seconds := range ttls {
		server.SetTTL(name, seconds)
	}
	want := func(target string, seconds float64) {
		t.Helper()
		if result := resolve(t, r, target); result.Err != nil || result.TTL.Seconds() != seconds {
			t.Errorf("%s: got a TTL of %s and %v, want %g s", target, result.TTL, result.Err, seconds)
		}
	}
	want("consul.test.", 60)
	want("_consul._tcp.test.", 90)
	want(a, 0)
	server.SetFault(dnstest.FaultBareCNAME)
	want("consul.test.", 60)
	server.SetFault(dnstest.FaultServFailAAAA)
	want("consul.test.", 0)
}

func TestServerFaultsThatAreOvercome(t *testing.T) {
	for name, tt := range map[string]struct {
		fault dnstest.Fault
		warns bool
	}{
		"CNAME without its address": {dnstest.FaultBareCNAME, false},
		"truncation":                {dnstest.FaultTruncate, false},
		"AAAA fails":                {dnstest.FaultServFailAAAA, true},
		"AAAA is silent":            {dnstest.FaultSilentAAAA, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, r := newDNS(t)
			setChain(server)
			server.SetFault(tt.fault)
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second) // as long as check has
			defer cancel()
			result := r.Resolve(ctx, parseOne(t, "consul.test."))
			wantEndpoints(t, result, a, b)
			wantStrings(t, result.CNAMEs, "lb.test", "servers.test")
			if result.Partial || (len(result.Warnings) == 1) != tt.warns || ctx.Err() != nil {
				t.Errorf("partial %v, warnings %q, context %v", result.Partial, result.Warnings, ctx.Err())
			}
		})
	}
}

func TestNameErrors(t *testing.T) {
	server, r := newDNS(t)
	if err := resolve(t, r, "missing.test").Err; err == nil || err.Error() != "no such host" {
		t.Errorf("got %v", err)
	}
	server.SetCNAME("dangling.test", "gone.test")
	result := resolve(t, r, "dangling.test")
	wantError(t, result, "no such host")
	wantStrings(t, result.CNAMEs, "gone.test")

	server.SetFault(dnstest.FaultServFail)
	wantError(t, resolve(t, r, "consul.test"), server.Addr().String()+" answered SERVFAIL")

	server.SetFault(dnstest.FaultSilent)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	wantError(t, r.Resolve(ctx, parseOne(t, "consul.test")), "no answer from DNS server "+server.Addr().String())
}

func TestCNAMELimit(t *testing.T) {
	for _, fault := range []dnstest.Fault{dnstest.FaultNone, dnstest.FaultBareCNAME} {
		server, r := newDNS(t)
		server.SetFault(fault)
		server.SetAddrs("hop0.test", ips(a)...)
		for i := 1; i <= 17; i++ {
			server.SetCNAME(fmt.Sprintf("hop%d.test", i), fmt.Sprintf("hop%d.test", i-1))
		}
		server.SetCNAME("loop.test", "loop.test")
		wantEndpoints(t, resolve(t, r, "hop16.test."), a)
		for _, name := range []string{"hop17.test.", "loop.test."} {
			if err := resolve(t, r, name).Err; !errors.Is(err, discover.ErrLimit) {
				t.Errorf("%s with fault %d: %v", name, fault, err)
			}
		}
	}
}

func TestAnswersTooBigForUDP(t *testing.T) {
	server, r := newDNS(t)
	many := addressList(1000)
	server.SetAddrs("big.test", ips(many...)...)
	wantEndpoints(t, resolve(t, r, "big.test"), many...)

	server.SetFault(dnstest.FaultThreeRecords)
	wantEndpoints(t, resolve(t, r, "big.test"), many[:3]...)
	r.DNSTCP = true
	wantEndpoints(t, resolve(t, r, "big.test"), many...)
}

func TestLaterServersStandIn(t *testing.T) {
	t.Parallel()
	closed, failing, silent, good := dnstest.New(t), dnstest.New(t), dnstest.New(t), dnstest.New(t)
	closed.Close()
	failing.SetFault(dnstest.FaultServFail)
	silent.SetFault(dnstest.FaultSilent)
	good.SetAddrs("consul.test", ips(a, "2001:db8::1")...)
	r := &discover.Resolver{DNSServers: []netip.AddrPort{closed.Addr(), failing.Addr(), silent.Addr(), good.Addr()}}
	wantEndpoints(t, resolve(t, r, "consul.test."), a, "2001:db8::1")
}

func TestLostQuestionIsSentAgain(t *testing.T) {
	t.Parallel()
	server, r := newDNS(t)
	server.SetAddrs("consul.test", ips(a)...)
	server.SetFault(dnstest.FaultSilent)
	target, done := parseOne(t, "consul.test."), make(chan discover.Result)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second) // before the host's own retry
	defer cancel()
	go func() { done <- r.Resolve(ctx, target) }()
	eventually(t, func() bool { return server.Queries() >= 2 })
	server.SetFault(dnstest.FaultNone)
	wantEndpoints(t, <-done, a)
}

func TestSRV(t *testing.T) {
	server, r := newDNS(t)
	server.SetCNAME("_gossip._tcp.test", "real.test")
	server.SetSRV("real.test", dnstest.SRV{Host: "one.test", Port: 9301}, dnstest.SRV{Host: "two.test", Port: 9302}, dnstest.SRV{Host: "gone.test", Port: 1})
	server.SetAddrs("one.test", ips(a)...)
	server.SetCNAME("two.test", "b.test")
	server.SetAddrs("b.test", ips(b)...)

	result := resolve(t, r, "_gossip._tcp.test")
	wantEndpoints(t, result, a+":9301 one.test", b+":9302 two.test b.test")
	wantStrings(t, result.CNAMEs, "real.test")
	wantStrings(t, result.Warnings, "gone.test: no such host")
	if !result.Partial {
		t.Error("not marked partial")
	}
	wantEndpoints(t, resolve(t, r, "dnssrv+real.test:8301"), a+":8301 one.test", b+":8301 two.test b.test")

	wantError(t, resolve(t, r, "dnssrv+one.test"), "no SRV records")
	server.SetSRV("none.test", dnstest.SRV{Host: "."})
	wantError(t, resolve(t, r, "dnssrv+none.test"), "no SRV records")
	server.SetSRV("dead.test", dnstest.SRV{Host: "gone.test", Port: 1})
	wantError(t, resolve(t, r, "dnssrv+dead.test"), "gone.test: no such host")
}

func TestUnusableAndDisallowedAddresses(t *testing.T) {
	server, r := newDNS(t)
	server.SetAddrs("mixed.test", ips("0.0.0.0", "224.0.0.1", "::", a, "::ffff:"+a, "10.0.0.1")...)
	server.SetAddrs("blocked.test", ips("0.0.0.0")...)
	wantEndpoints(t, resolve(t, r, "mixed.test"), "10.0.0.1", a)
	wantError(t, resolve(t, r, "blocked.test"), "only to 0.0.0.0")

	r.Allow = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	result := resolve(t, r, "mixed.test")
	wantEndpoints(t, result, a)
	wantStrings(t, describe(result.Dropped), "10.0.0.1")
	result = resolve(t, r, "10.0.0.1:8301")
	wantError(t, result, "outside the allowed networks")
	wantStrings(t, describe(result.Dropped), "10.0.0.1:8301")
}

func TestSlowNamesStarveNothing(t *testing.T) {
	for _, tcp := range []bool{false, true} {
		server, r := newDNS(t)
		r.DNSTCP = tcp
		server.SetAddrs("quick.test", ips(a)...)
		ctx, cancel := context.WithCancel(t.Context())
		var slow sync.WaitGroup
		for i := range discover.MaxTargets {
			name := fmt.Sprintf("slow%d.test.", i)
			server.SetNameFault(name, dnstest.FaultSilent)
			target := parseOne(t, name)
			slow.Go(func() {
				if err := r.Resolve(ctx, target).Err; !errors.Is(err, context.Canceled) {
					t.Errorf("TCP %v: %s ended before the quick name: %v", tcp, name, err)
				}
			})
		}
		eventually(t, func() bool { return server.Queries() >= 2*discover.MaxTargets })
		wantEndpoints(t, resolve(t, r, "quick.test."), a)
		// The count includes the server's end of each connection.
		if open, err := os.ReadDir("/proc/self/fd"); err == nil && len(open) > 600 {
			t.Errorf("TCP %v: %d descriptors are open", tcp, len(open))
		}
		cancel()
		slow.Wait()
	}
}

func TestManyNamesGetTheirOwnAnswers(t *testing.T) {
	server, r := newDNS(t)
	var names, want []string
	for i, address := range addressList(discover.MaxTargets) {
		name := fmt.Sprintf("host%d.test", i)
		server.SetAddrs(name, ips(address)...)
		names, want = append(names, name+"."), append(want, address+" "+name)
	}
	wantEndpoints(t, resolve(t, r, listFile(t, strings.Join(names, "\n"))), want...)
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}
