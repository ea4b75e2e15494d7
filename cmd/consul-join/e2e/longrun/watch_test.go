//go:build unix

package longrun

import (
	"syscall"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// The final dot keeps the host's search list out of it.
const serversName = "consul.example.test."

func newDNS(t *testing.T) *dnstest.Server {
	t.Helper()
	consultest.NeedOwnIPs(t)
	return dnstest.New(t)
}

func watchName(t *testing.T, agent *consultest.TestAgent, dns *dnstest.Server) *watcher {
	t.Helper()
	return watch(t, "--http-addr", agent.URL(), "--dns-server", dns.Addr().String(), serversName)
}

func TestWatchFollowsReplacedServers(t *testing.T) {
	t.Parallel()
	dns := newDNS(t)
	old, client := consultest.NewCluster(t, 3, consultest.Config{}), newClient(t)
	dns.SetAddrs(serversName, old.IPs()...)
	w := watchName(t, client, dns)
	w.waitJoinedTo(old[0], client)
	client.WaitLeader()

	fresh := consultest.NewCluster(t, 3, consultest.Config{})
	for _, server := range old {
		server.Kill()
	}
	dns.SetAddrs(serversName, fresh.IPs()...)
	w.waitJoinedTo(fresh[0], client)
	client.WaitLeader()
	w.terminate().WantCode(0)
}

func TestWatchOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, consultest.Config{}), consultest.NewUnstarted(t, consultest.Config{})
	w := watch(t, "--http-addr", client.URL(), server.Target())
	w.waitRounds(2)
	w.wantReady(false)

	client.Start()
	w.waitJoinedTo(server, client)

	// An agent that has left does not come back by itself.
	client.Stop()
	server.WaitStatus(client.Name(), consultest.Left)
	w.waitUnready()
	client.Start()
	w.waitJoinedTo(server, client)
}

func TestWatchHealsASplitWithoutALeader(t *testing.T) {
	t.Parallel()
	cfg := consultest.Config{BootstrapExpect: 3}
	a, b, c := consultest.New(t, cfg), consultest.New(t, cfg), consultest.NewUnstarted(t, cfg)
	a.Join(b)
	w := watch(t, "--http-addr", a.URL(), a.Target(), b.Target(), c.Target())
	w.waitReady()

	c.Start()
	w.waitJoinedTo(c, a)
	a.WaitLeader()
}

func TestWatchStaysReadyWhileDNSIsDown(t *testing.T) {
	t.Parallel()
	dns := newDNS(t)
	server := newServer(t, consultest.Config{})
	client := newMember(server, consultest.Config{})
	dns.SetAddrs(serversName, server.IP())
	w := watchName(t, client, dns)
	w.waitReady()

	for _, outage := range []func(){
		func() { dns.SetAddrs(serversName) },
		func() { dns.SetFault(dnstest.FaultServFail) },
		dns.Close,
	} {
		outage()
		for range 2 {
			w.waitRounds(1)
			w.wantReady(true)
		}
	}
	if w.metric("consul_join_resolve_errors") == 0 {
		t.Error("no resolve error was counted")
	}
	wantNoJoins(t, client)
}

func TestWatchNeverJoinsLastGoodAddresses(t *testing.T) {
	t.Parallel()
	dns := newDNS(t)
	server, client := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1}), newClient(t)
	dns.SetAddrs(serversName, server.IP())
	w := watchName(t, client, dns)
	w.waitRounds(1)
	if w.status().Address(server.LANAddr()).Address == "" {
		t.Fatal("the name never resolved")
	}

	dns.SetFault(dnstest.FaultServFail)
	w.waitRounds(1)
	server.Start()
	w.waitRounds(5)
	if alive := server.Members().Alive(); len(alive) != 1 {
		t.Fatalf("an address that DNS no longer vouches for was joined: %v", alive)
	}

	dns.SetFault(dnstest.FaultNone)
	w.waitJoinedTo(server, client)
}

func TestWatchRereadsTheTokenFile(t *testing.T) {
	t.Parallel()
	const revoked = "11111111-2222-4333-8444-555555555555"
	cfg := consultest.Config{ACL: true}
	server, client := newServer(t, cfg), consultest.New(t, cfg)
	file := tempFile(t, revoked)
	w := watch(t, "--http-addr", client.URL(), "--token-file", file, server.Target())
	w.waitRound(1)
	w.wantReady(false)

	writeFile(t, file, "\ufeff"+consultest.RecoveryToken+"\r\n")
	w.waitJoinedTo(server, client)
	w.terminate().WantCode(0).WantNoOutput(revoked, consultest.RecoveryToken)
}

// Only the right key can show that a load balancer leads to the agent's own pool.
func TestWatchRereadsTheGossipKeyFile(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	cfg, retired := consultest.Config{GossipKey: consultest.NewGossipKey()}, consultest.NewGossipKey()
	server := newServer(t, cfg)
	client := newMember(server, cfg)
	balancer := netfault.Proxy(t, consultest.NewAddr(t), 0, server.LANAddr())
	file := tempFile(t, retired)
	w := watch(t, "--http-addr", client.URL(), "--gossip-key-file", file, balancer.Addr().String())
	w.waitRounds(2)
	w.wantReady(false)

	writeFile(t, file, cfg.GossipKey+"\n")
	w.waitReady()
	wantNoJoins(t, client)
	w.terminate().WantCode(0).WantNoOutput(retired, cfg.GossipKey)
}

func TestSIGHUPStartsARound(t *testing.T) {
	t.Parallel()
	server := newServer(t, consultest.Config{})
	w := watch(t, "--http-addr", server.URL(), "--interval", "1h", server.Target())
	w.waitReady()
	for range 2 {
		before := w.rounds()
		w.Signal(syscall.SIGHUP)
		w.waitRound(before + 1)
	}
	w.terminate().WantCode(0)
}

func TestSignalsEndAWatchThatIsMidRound(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		silent := netfault.Stall(t, consultest.NewAddr(t))
		w := watch(t, "--http-addr", silent.Addr().String(), nowhere(t))
		w.eventually(func() error { return positive("requests", silent.DataConns()) })
		w.Signal(sig)
		w.Wait().WantCode(0)
	}
}
