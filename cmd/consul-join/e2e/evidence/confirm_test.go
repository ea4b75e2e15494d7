package evidence

import (
	"net/netip"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// quietRounds is how many rounds of a watch must pass without a repeat.
const quietRounds = 20

// newGuardedPair is newPair with ACLs, where the catalog denies the client's
// recovery token. A newer server accepts one that is also its own.
func newGuardedPair(t *testing.T, cfg config) (server, client *agent) {
	t.Helper()
	cfg.ACL = true
	server, client = newPair(t, cfg)
	if _, err := server.API().Agent().UpdateAgentRecoveryACLToken(consultest.NewNodeID(), nil); err != nil {
		t.Fatal(err)
	}
	return server, client
}

func TestWithoutALeaderOnlyALookConfirms(t *testing.T) {
	atEach(t, []reach{full, rpcOnly}, func(t *testing.T, s site) {
		server, client := newServers(t, 1, 3, s.cfg)[0], consultest.New(t, s.cfg)
		s.ensure(client, server.Target()).Joins().Confirmed(!s.hiddenKey).Warns("leader")
		s.check(client, server.Target()).IsJoined().Confirmed(!s.hiddenKey)
		if s.hiddenKey {
			clitest.Run(t, append([]string{"explain"}, s.args(client, []string{server.Target()})...)...).WantCode(0).WantOutput("confirm", "--gossip-key-file")
		}
	})
}

func TestTheCatalogIsReadWithTheAgentsOwnToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, rpcOnly)
	server, client := newGuardedPair(t, s.cfg)
	bare := s
	bare.noFiles = true
	recovery := []string{"--token", consultest.RecoveryToken, server.Target()}

	// The files hold the recovery token, which the catalog denies, and the agent's own.
	s.check(client, "--verbose", server.Target()).IsJoined().Confirmed(true).Result.WantNoOutput(consultest.ManagementToken)
	bare.check(client, recovery...).IsJoined().Confirmed(false)
	bare.check(client, server.Target()).IsJoined().Confirmed(false)

	for confirmed, start := range map[float64]func() *clitest.Watcher{
		1: func() *clitest.Watcher { return s.watch(client, server.Target()) },
		0: func() *clitest.Watcher { return bare.watch(client, recovery...) },
	} {
		w := start()
		w.WaitReason("joined")
		w.WaitRounds(1)
		denials := logged(client, "Request error")
		w.WaitRounds(quietRounds)
		w.WaitMetric("consul_join_confirmed", confirmed)
		if more := logged(client, "Request error") - denials; more > 0 || denials == 0 {
			t.Errorf("the agent logged %d denials, and then %d more; want some, and no more", denials, more)
		}
	}
}

func TestAQuietWatchReadsNoPool(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	s.noFiles = true
	server, client := newGuardedPair(t, s.with(func(c *config) { c.Extra = noProbes + `log_level = "debug"` }))
	// A look is a stream that the client did not open. One that it is just
	// opening counts as one less, never as one more.
	looks := func() int {
		streams := logged(server, "Stream connection from")
		return streams - logged(client, "Initiating push/pull")
	}

	t.Log("the catalog confirms, and nothing that grows with the pool is read")
	front := netfault.HTTPProxy(t, netip.AddrPort{}, client.HTTPAddr())
	before := looks()
	clitest.Start(t, "check", "--json", "--http-addr", front.URL(), "--token", consultest.ManagementToken, server.Target()).Outcome().IsJoined().Confirmed(true)
	if lists, n := front.Requests("/v1/agent/members"), looks()-before; lists > 0 || n > 0 {
		t.Errorf("check read the member list %d times, and the server's pool %d times", lists, n)
	}

	for _, token := range []string{consultest.ManagementToken, consultest.RecoveryToken} {
		before := looks()
		w := s.watch(client, "--token", token, server.Target())
		w.WaitMetric("consul_join_confirmed", 1)
		if token == consultest.RecoveryToken {
			consultest.WaitCount(t, "looks in place of the catalog", func() int { return looks() - before }, 1)
		}
		w.WaitRounds(1)
		atStart := looks()
		w.WaitRounds(quietRounds)
		w.WaitMetric("consul_join_confirmed", 1)
		if more := looks() - atStart; more > 0 {
			t.Errorf("%d looks in %d quiet rounds", more, quietRounds)
		}
	}
}
