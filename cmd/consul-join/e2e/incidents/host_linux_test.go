package incidents

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestAnAgentThatListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	advertised := netns.NewHost(t).Neighbour()
	a := consultest.NewUnstarted(t, config{BootstrapExpect: 1})
	writeFile(t, a.ConfigDir(), "30-advertise.hcl", fmt.Sprintf("advertise_addr = %q", advertised))
	a.Start()
	a.WaitRegistered()
	doctor(t, a).Finds(0, "warning advertise_unreachable").Says(advertised.String(), "only on "+a.IP().String())
}

func TestAHostThatAsksAnotherNameServer(t *testing.T) {
	t.Parallel()
	netns.Need(t)
	a := newServer(t, config{Extra: "ports { dns = 53 }"})
	a.WaitRegistered()
	nameServer := func() (*dnstest.Server, netip.Addr) {
		ip := consultest.NewAddr(t).Addr()
		server, err := dnstest.StartAt(netip.AddrPortFrom(ip, 53))
		must(t, err)
		t.Cleanup(server.Close)
		return server, ip
	}
	_, denies := nameServer()
	broken, fails := nameServer()
	broken.SetFault(dnstest.FaultServFail)
	under := func(first, second netip.Addr, options string) clitest.Diagnosis {
		conf := writeFile(t, t.TempDir(), "resolv.conf", fmt.Sprintf("nameserver %s\nnameserver %s\n%s\n", first, second,
			options))
		return decode(t, clitest.Command{
			Args: []string{"doctor", "--json", "--timeout", clitest.Soon.String(), "--http-addr", a.URL()}, Find: true,
			Under: []string{"unshare", "--mount", "sh", "-ec", `mount --bind "$0" /etc/resolv.conf; exec "$@"`, conf},
		}.Run(t))
	}
	const rotate = "options timeout:2 rotate"
	consultest.WantQuiet(t, []*agent{a}, func() {
		under(a.IP(), denies, rotate).Finds(0, "warning dns_bypassed").Says(denies.String(), "rotate")
		under(denies, a.IP(), "").Finds(0, "warning dns_bypassed").Says("put " + a.IP().String() + " first")
		under(a.IP(), denies, "# "+rotate).Finds(0)
		under(fails, a.IP(), rotate).Finds(0) // a program goes on to the next
		under(denies, fails, rotate).Finds(0) // this host does not use Consul's DNS
	})
}
