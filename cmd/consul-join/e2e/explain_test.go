package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestExplainNamesWhatIsAtEachAddressAndNeverJoins(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	home := consultest.NewCluster(t, 1, config{Name: "home"})[0]
	abroad := consultest.NewCluster(t, 1, config{Name: "abroad", Datacenter: "dc2"})[0]
	client, dead, dns := consultest.New(t, config{Name: "web-7"}), consultest.NewAddr(t), dnstest.New(t)
	dns.SetCNAME(serversName, "servers.example.test")
	dns.SetAddrs("servers.example.test", home.IP(), dead.Addr(), client.IP())
	dns.SetSRV("_gossip._tcp.example.test", dnstest.SRV{Host: "far.example.test", Port: abroad.LANAddr().Port()})
	dns.SetAddrs("far.example.test", abroad.IP())
	args := []string{"--dns-server", dns.Addr().String(), serversName, "_gossip._tcp.example.test"}
	keepPools(t, home, abroad, client)

	explain(t, client, args...).exits(1, "join_needed").
		finds(home.LANAddr(), "joinable").
		finds(abroad.LANAddr(), "refused").blames(abroad.LANAddr(), "wrong_datacenter").
		finds(dead, "unreachable").
		finds(client.LANAddr(), "self")

	page := clitest.Run(t, with([]string{"explain", "--http-addr", client.URL()}, args...)...).WantCode(1).
		WantOutput("web-7", "client", "dc1", "leader", "encrypted", "servers.example.test", "far.example.test", "ensure", "next")
	for part, wants := range map[string][]string{
		"home1":       {"server", "dc1", "pool of 1"},
		"abroad1":     {"server", "dc2", "pool of 1"},
		dead.String(): {"connection refused"},
	} {
		for _, want := range wants {
			if !slices.ContainsFunc(strings.Split(page.Stdout, "\n"), func(line string) bool {
				return strings.Contains(line, part) && strings.Contains(line, want)
			}) {
				t.Errorf("want a line with %q and %q from %s", part, want, page)
			}
		}
	}
	wantJoins(t, client, 0)
}

func TestExplainLooksWhereCheckHasNoNeedTo(t *testing.T) {
	t.Parallel()
	server, client := newPair(t, config{})
	other := newBalancer(t, 0, newServer(t, config{}))
	targets := []string{server.Target(), other.Addr().String()}

	check(t, client, targets...).isJoined()
	if other.Conns() != 0 {
		t.Errorf("check made %d connections to a target of a joined agent", other.Conns())
	}
	got := explain(t, client, targets...).isJoined().
		finds(server.LANAddr(), "member", "peer").
		finds(other.Addr(), "refused").blames(other.Addr(), "would_merge")
	if got.report.Address(server.LANAddr()).Member != server.Name() || got.report.Agent["leader"] != server.RPCAddr().String() {
		t.Errorf("want the member's name and the leader from %s", got.result)
	}
	explain(t, client, other.Addr().String()).exits(78, "would_merge")
	wantJoins(t, client, 0)
}

func TestExplainWarnsThatTheClusterSeesThisAgentFailed(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	server, crashed := newPair(t, config{})
	// The same node, back without its data, so that it does not rejoin.
	rebuilt := consultest.NewUnstarted(t, config{Name: crashed.Name(), NodeID: crashed.NodeID(), IP: crashed.IP()})
	crashed.Kill()
	server.WaitStatus(crashed.Name(), consultest.Failed)
	rebuilt.Start()

	explain(t, rebuilt, server.Target()).exits(1, "join_needed").warns("failed")
	wantJoins(t, rebuilt, 0)
}

func TestExplainWarnsThatTheClusterHasThisNameElsewhere(t *testing.T) {
	t.Parallel()
	server, original := newPair(t, config{})
	moved := consultest.New(t, config{Name: original.Name()})
	explain(t, moved, server.Target()).exits(78, "name_conflict").warns(original.LANAddr().String())

	original.Kill()
	server.WaitStatus(original.Name(), consultest.Failed)
	explain(t, moved, server.Target()).exits(1, "join_needed").warns(original.LANAddr().String())
	wantJoins(t, moved, 0)
}
