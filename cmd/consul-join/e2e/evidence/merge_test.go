package evidence

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

func TestFirstServerBackFromAPowerCutHasAStaleTarget(t *testing.T) {
	atEach(t, []reach{keyOnly, rpcOnly, rpcByTLS}, func(t *testing.T, s site) {
		servers, stranger := consultest.NewCluster(t, 3, s.cfg), newServer(t, s.cfg)
		for _, server := range servers {
			server.Kill()
		}
		first := servers[0]
		first.Start()
		neverJoins(t, first)

		s.try(first, append(servers.Targets(), stranger.Target())...).Exits(78, "would_merge").Finds(stranger.LANAddr(), "refused")
		consultest.WantOnePool(t, stranger)
	})
}

func TestADeadPeersIPIsNoEvidence(t *testing.T) {
	atEach(t, []reach{rpcOnly}, func(t *testing.T, s site) {
		servers := consultest.NewCluster(t, 2, s.cfg)
		for _, server := range servers {
			server.ForgetMembers() // or Consul itself would join the stranger
		}
		first := servers[0]
		stranger := newServer(t, s.with(func(c *config) { c.IP = servers[1].IP() }))
		first.Start()
		neverJoins(t, first)

		s.try(first, servers.Targets()...).Exits(78, "would_merge")
		consultest.WantOnePool(t, stranger)
	})
}

// newReplacement starts an empty server beside the survivor of a lost quorum.
// Its own status API shows no peers, while its side holds a log.
func newReplacement(t *testing.T, s site) (replacement, survivor *agent) {
	t.Helper()
	survivor = loseQuorum(t, consultest.NewCluster(t, 3, s.cfg))
	replacement = newServers(t, 1, 3, s.cfg)[0]
	replacement.Join(survivor)
	survivor.WaitStatus(replacement.Name(), consultest.Alive)
	return replacement, survivor
}

func TestEmptyReplacementBesideASurvivorHasAStrangerAmongItsTargets(t *testing.T) {
	atEach(t, []reach{full, fullByTLS, rpcOnly}, func(t *testing.T, s site) {
		replacement, survivor := newReplacement(t, s)
		stranger := newServer(t, s.cfg)
		neverJoins(t, replacement)

		s.try(replacement, survivor.Target(), stranger.Target()).IsJoined().Finds(stranger.LANAddr(), "refused")
		s.try(replacement, stranger.Target()).Exits(78, "would_merge")
		consultest.WantOnePool(t, stranger)
	})
}

func TestASideWhoseLogIsUnknownJoinsOnlyAPoolWithoutOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, keyOnly)
	replacement, survivor := newReplacement(t, s)
	stranger, newcomer := newServer(t, s.cfg), consultest.New(t, s.cfg)

	got := s.try(replacement, stranger.Target()).Exits(78, "unconfirmed").Says("TLS files")
	if got.Report.Rounds < 2 {
		t.Errorf("want it to try again, from %s", got.Result)
	}
	consultest.WantJoins(t, replacement, 0)

	s.ensure(replacement, newcomer.Target()).Joins()
	consultest.WantOnePool(t, replacement, survivor, newcomer)
	consultest.WantOnePool(t, stranger)
}

func TestAWorkingClustersClientTargetsAnOrphan(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, client := newPair(t, s.cfg)
	orphan := newOrphans(t, 1, s.cfg)[0]
	// This one never saw the server, so only its event clock tells of a leader.
	latecomer := consultest.New(t, s.cfg)
	latecomer.Join(orphan)
	neverJoins(t, client)

	for _, target := range []*agent{orphan, latecomer} {
		s.try(client, target.Target()).Exits(78, "would_merge").Says("--allow-merge")
	}
	consultest.WantOnePool(t, server, client)
}

func TestAWorkingClusterFetchesNewClientsButNoServers(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, newcomer, fresh := newServer(t, s.cfg), consultest.New(t, s.cfg), newServers(t, 1, 3, s.cfg)[0]
	locked := consultest.New(t, config{GossipKey: consultest.NewGossipKey()})
	keyless := newMember(t, server, s.with(func(c *config) { c.HideKey = true }))
	neverJoins(t, keyless)

	s.try(keyless, newcomer.Target()).Exits(78, "unconfirmed")
	s.try(server, locked.Target()).Exits(78, "wrong_gossip_key")
	s.try(server, fresh.Target()).Exits(78, "would_merge")
	consultest.WantJoins(t, server, 0)

	s.ensure(server, newcomer.Target()).Joins().Confirmed(true)
	s.ensure(fresh, server.Target()).Joins().Confirmed(true)
	consultest.WantOnePool(t, server, keyless, newcomer, fresh)
}

func TestAClientDoesNotBringRestartedServersTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	var restarted cluster
	for range 2 {
		servers := consultest.NewCluster(t, 2, s.cfg)
		servers[1].Kill()
		servers[0].ForgetMembers() // its event clock is 1 again
		servers[0].Start()
		restarted = append(restarted, servers[0])
	}
	client := consultest.New(t, s.cfg)

	s.ensure(client, restarted.Targets()...).Joins()
	s.try(client, restarted.Targets()...).IsJoined()
	consultest.WantJoins(t, client, 1)
	if lists(restarted[0], restarted[1]) || lists(restarted[1], restarted[0]) {
		t.Error("the servers of two clusters share a pool")
	}
}

func TestAStrangerAtTheLeadersAddressIsNotTheLeader(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	servers := consultest.NewCluster(t, 2, s.cfg)
	client := newMember(t, servers[0], s.with(func(c *config) { c.Extra = noProbes }))
	servers[1].Stop()
	client.WaitStatus(servers[1].Name(), consultest.Left)
	stranger := newServer(t, s.with(func(c *config) { c.IP = servers[1].IP() }))
	neverJoins(t, client)

	// Until it hears that a server has gone, a client may send its status requests
	// to that address. The stranger's own answers make that moment last.
	front := netfault.HTTPProxy(t, netip.AddrPort{}, client.HTTPAddr())
	front.Override("/v1/status/", func(w http.ResponseWriter, r *http.Request) {
		var answer any
		if _, err := stranger.API().Raw().Query(r.URL.Path, &answer, nil); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(answer)
	})
	ensure := []string{"ensure", "--json", "--retry-max", "2", "--http-addr", front.URL(), stranger.LANAddr().String()}
	clitest.Start(t, ensure...).Outcome().Exits(78, "unconfirmed")

	t.Log("nor while its own server can't be asked")
	servers[0].Kill()
	clitest.Start(t, ensure...).Outcome().Exits(78, "unconfirmed")
	consultest.WantOnePool(t, stranger)
}

func TestAServerAboutToBecomeAPeerJoinsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	// They have all the voters that they expect, and only the lack of a shared CA holds them up.
	servers := append(newServers(t, 1, 2, s.cfg), newServers(t, 1, 2, s.with(func(c *config) { c.CA = consultest.NewCA() }))...)
	servers[0].Join(servers[1])
	stranger, newcomer := newServer(t, s.cfg), consultest.New(t, s.cfg)
	neverJoins(t, servers[0])

	s.try(servers[0], stranger.Target(), newcomer.Target()).Exits(1, "unsure")
}

func TestANewAgentTakesTheClusterThatMostOfItsAddressesLeadTo(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	large := consultest.NewCluster(t, 2, s.cfg)
	small, member := newPair(t, s.cfg)
	client, hole := consultest.New(t, s.cfg), netfault.BlackHole(t, consultest.NewAddr(t))

	s.ensure(client, hole.Addr().String(), large[0].Target(), small.Target(), member.Target()).Joins()
	consultest.WantJoins(t, client, 1)
	consultest.WantOnePool(t, small, member, client)
	consultest.WantOnePool(t, large...)
}
