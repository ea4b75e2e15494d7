package e2e

import (
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestUnjoinedClientJoinsOnceThroughACNAMEChain(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	cluster := consultest.NewCluster(t, 3, config{Name: "not-a-host-name-"})
	client := consultest.New(t, config{Name: "web-7"})
	dns := dnstest.New(t)
	dns.SetCNAME(serversName, "blue.example.test")
	dns.SetCNAME("blue.example.test", "servers.example.test")
	dns.SetAddrs("servers.example.test", cluster.IPs()...)
	args := []string{"--dns-server", dns.Addr().String(), serversName}

	check(t, client, args...).exits(1, "join_needed")
	wantJoins(t, client, 0)
	first := ensure(t, client, args...).joins()
	check(t, client, args...).isJoined()
	ensure(t, client, args...).isJoined().atOnce()
	wantJoins(t, client, 1)
	wantOnePool(t, append(cluster, client)...)

	report := first.report
	if report.Pool != "lan" || report.Agent["name"] != "web-7" || report.Rounds < 1 || report.ElapsedSeconds <= 0 || len(report.Targets) != 1 {
		t.Fatalf("wrong pool, agent, rounds, time or targets in %s", first.result)
	}
	target := report.Targets[0]
	if target.Target != serversName || len(target.Addresses) != 3 ||
		!slices.Equal(target.CNAMEs, []string{"blue.example.test", "servers.example.test"}) {
		t.Errorf("wrong target in %s", first.result)
	}
}

func TestSuccessIsOneLineAndFailureGivesEachAddressAndTheNextStep(t *testing.T) {
	t.Parallel()
	server, client, dead := newServer(t, config{}), newClient(t), consultest.NewAddr(t)

	failure := clitest.Run(t, "check", "-http-addr", client.URL(), dead.String(), client.Target()).WantCode(1)
	for _, want := range []string{"not joined", client.Name(), dead.String(), "connection refused", "this agent", "\nnext: "} {
		if !strings.Contains(failure.Stdout, want) {
			t.Errorf("want %q on the standard output of %s", want, failure)
		}
	}

	env := []string{"CONSUL_HTTP_ADDR=" + client.HTTPAddr().String(), "CONSUL_JOIN_TARGETS=" + dead.String() + ", " + server.Target()}
	success := clitest.Command{Args: []string{"ensure"}, Env: env}.Run(t).WantCode(0).WantNoOutput("\x1b")
	if strings.Count(success.Stdout, "\n") != 1 || !strings.Contains(success.Stdout, "joined") {
		t.Errorf("want one line from %s", success)
	}
	wantOnePool(t, server, client)
}

func TestOnlyTheAgentItselfIsUp(t *testing.T) {
	t.Parallel()
	server := consultest.New(t, config{BootstrapExpect: 3})
	dead, silent := consultest.NewAddr(t), netfault.BlackHole(t, consultest.NewAddr(t)).Addr()
	targets := []string{server.Target(), dead.String(), silent.String()}

	ensure(t, server, with(targets, "--timeout", "5s")...).exits(1, "not_joined").triedFor(5*time.Second).
		finds(server.LANAddr(), "self").
		finds(dead, "unreachable").blames(dead, "connection_refused").
		finds(silent, "unreachable").blames(silent, "no_answer")
	ensure(t, server, with(targets, "--allow-alone")...).exits(0, "alone_allowed").atOnce().warns("alone")
	wantJoins(t, server, 0)
}

func TestAllowAloneStillJoinsWhatIsUp(t *testing.T) {
	t.Parallel()
	first, second := consultest.New(t, config{BootstrapExpect: 3}), consultest.New(t, config{BootstrapExpect: 3})
	ensure(t, first, "--allow-alone", first.Target(), second.Target()).joins()
	wantOnePool(t, first, second)
}

func TestEveryServerTargetsOnlyTheFirst(t *testing.T) {
	t.Parallel()
	cfg := config{BootstrapExpect: 3}
	first, second, third := consultest.New(t, cfg), consultest.New(t, cfg), consultest.New(t, cfg)

	check(t, first, first.Target()).exits(1, "not_joined")
	waiting := start(t, "ensure", first, "--backoff-max", "500ms", first.Target())
	ensure(t, second, first.Target()).joins()
	finish(t, waiting).isJoined()
	ensure(t, third, first.Target()).joins()
	for _, server := range []*agent{first, second, third} {
		server.WaitLeader()
		check(t, server, first.Target()).isJoined()
	}
	wantJoins(t, first, 0)
	wantJoins(t, second, 1)
	wantJoins(t, third, 1)
}

func TestOneServerClusterTargetsItself(t *testing.T) {
	t.Parallel()
	server := newServer(t, config{})
	check(t, server, server.Target()).isJoined()
	ensure(t, server, server.Target()).isJoined().atOnce()
	wantJoins(t, server, 0)
}

func TestAnotherLocalAddressOfTheAgentIsSelf(t *testing.T) {
	t.Parallel()
	client := consultest.New(t, config{AllAddresses: true})
	local := netip.AddrPortFrom(consultest.NewAddr(t).Addr(), client.LANAddr().Port())
	ensure(t, client, "--retry-max", "1", local.String()).exits(1, "not_joined").finds(local, "self")
	wantJoins(t, client, 0)
}

func TestNameIsMissingThenThisAgentThenAServer(t *testing.T) {
	t.Parallel()
	consultest.NeedOwnIPs(t)
	server, client, dns := newServer(t, config{}), newClient(t), dnstest.New(t)
	running := start(t, "ensure", client, "--dns-server", dns.Addr().String(), "--backoff-max", "200ms", serversName)
	staysUnjoinedForSomeRounds := func() {
		waitCount(t, "DNS queries", dns.Queries, dns.Queries()+10)
		if running.Exited() {
			t.Fatalf("gave up: %s", running.Wait())
		}
		wantJoins(t, client, 0)
	}

	staysUnjoinedForSomeRounds()
	dns.SetAddrs(serversName, client.IP())
	staysUnjoinedForSomeRounds()
	dns.SetAddrs(serversName, server.IP())
	finish(t, running).joins()
	wantJoins(t, client, 1)
}

func TestAgentStartsASecondAfterEnsure(t *testing.T) {
	t.Parallel()
	server, client := newServer(t, config{}), consultest.NewUnstarted(t, config{})
	running := start(t, "ensure", client, server.Target())
	time.Sleep(time.Second) // the situation itself, not a wait for some state
	client.Start()
	finish(t, running).joins()
	wantOnePool(t, server, client)
}

func TestRetryMaxEndsAfterThatManyMoreRounds(t *testing.T) {
	t.Parallel()
	got := ensure(t, newClient(t), "--retry-max", "2", "--timeout", "0", consultest.NewAddr(t).String()).exits(1, "not_joined")
	if got.report.Rounds != 3 {
		t.Errorf("want 3 rounds from %s", got.result)
	}
}

func TestInterruptedEnsureSaysWhereItStood(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send these signals")
	}
	client, dead := newClient(t), consultest.NewAddr(t)
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		front := netfault.HTTPProxy(t, netip.AddrPort{}, client.HTTPAddr())
		running := clitest.Start(t, "ensure", "--json", "--http-addr", front.URL(), dead.String())
		waitCount(t, "member lists", func() int { return front.Requests("/v1/agent/members") }, 3)
		running.Signal(signal)
		finish(t, running).exits(code, "interrupted").finds(dead, "unreachable")
	}
}
