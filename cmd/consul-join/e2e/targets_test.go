package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestSRVRecordWithAnotherPort(t *testing.T) {
	t.Parallel()
	server, client, dns := newServer(t, config{OwnPorts: true}), newClient(t), dnstest.New(t)
	dns.SetSRV("_gossip._tcp.example.test", dnstest.SRV{Host: "s1.example.test", Port: server.LANAddr().Port()})
	dns.SetAddrs("s1.example.test", server.IP())
	args := []string{"--dns-server", dns.Addr().String(), "_gossip._tcp.example.test"}

	ensure(t, client, args...).joins().finds(server.LANAddr(), "member", "peer")
	check(t, client, args...).isJoined()
	wantJoins(t, client, 1)
}

func TestTargetWithoutAPortGetsTheAgentsOwnGossipPort(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	server := newServer(t, config{OwnPorts: true})
	client := consultest.New(t, config{Extra: fmt.Sprintf("ports { serf_lan = %d }", server.LANAddr().Port())})
	ensure(t, client, server.IP().String()).joins()
	server.WaitStatus(client.Name(), consultest.Alive)
}

func TestPortFlagNamesAnotherGossipPort(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{OwnPorts: true}), newClient(t)
	ensure(t, client, "--port", strconv.Itoa(int(server.LANAddr().Port())), server.IP().String()).joins()
	wantOnePool(t, server, client)
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	client := consultest.New(t, config{IPv6: true})
	server, dns := newServer(t, config{IPv6: true}), dnstest.New(t)
	dns.SetAddrs(serversName, server.IP())

	check(t, client, server.LANAddr().String()).exits(1, "join_needed")
	ensure(t, client, "--dns-server", dns.Addr().String(), fmt.Sprintf("%s:%d", serversName, server.LANAddr().Port())).joins()
	ensure(t, client, server.LANAddr().String()).isJoined()
	wantJoins(t, client, 1)
	wantOnePool(t, server, client)
}

func TestAddressOutsideAllowCIDRIsDropped(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	allowed, stranger, client := newClient(t), newClient(t), newClient(t)
	door := newBalancer(t, 0, stranger)
	ensure(t, client, "--allow-cidr", allowed.IP().String()+"/32", door.Addr().String(), allowed.Target()).
		joins().finds(door.Addr(), "dropped")
	wantOnePool(t, allowed, client)
	if door.Conns() != 0 {
		t.Errorf("the dropped address was dialled %d times", door.Conns())
	}
}

func TestNameThatDoesNotResolve(t *testing.T) {
	t.Parallel()
	client, dns := newClient(t), dnstest.New(t)
	args := []string{"--dns-server", dns.Addr().String(), serversName}

	got := check(t, client, args...).exits(68, "unresolved")
	if targets := got.report.Targets; len(targets) != 1 || targets[0].Target != serversName || targets[0].Error == "" {
		t.Errorf("want the target and its error from %s", got.result)
	}
	ensure(t, client, with(args, "--timeout", "3s")...).exits(68, "unresolved").triedFor(3 * time.Second)
	clitest.Run(t, with([]string{"resolve"}, args...)...).WantCode(68).WantOutput(serversName)
	check(t, client, "--dns-server", dns.Addr().String(), "consul.service.consul").exits(68, "unresolved").says("joined")
	wantJoins(t, client, 0)
}

func TestSilentNameDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	server, client, dns := newServer(t, config{}), newClient(t), dnstest.New(t)
	dns.SetFault(dnstest.FaultSilent)
	// One name may take 10 s, so a run that waited for it would miss this deadline.
	ensure(t, client, "--timeout", "9s", "--dns-server", dns.Addr().String(), serversName, server.Target()).joins()
}
