package worlds

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

// noProbes keeps an agent from noticing a failure while a test lasts.
func noProbes(c *config) { c.Extra = `gossip_lan { probe_interval = "10m" }` + "\n" }

func TestAfterAPowerCutANewClientIsFirstAtTheServersNewIP(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		byRun, byEnsure := s.client("by-run", a), s.client("by-ensure", a)
		s.cutPower(a[0], byRun, byEnsure)
		a[0].Move()
		a[0].Start()
		newcomer := s.client("newcomer", a)

		s.preflight(byRun, a.Targets()...).finds(0)
		s.launch("run", byRun, a.Targets()...).wantStarted()
		s.wantWhole(a, newcomer, byRun)

		s.addToSnapshot(byEnsure, "not-alive: by-run\n") // or Serf would find the way through the other client
		byEnsure.Start()
		s.joins(byEnsure, a.Targets()...)
		s.wantWhole(a, newcomer, byRun, byEnsure)
	})
}

// Each old client has a server of its own, so that none can follow another.
func TestEveryServerIsReplacedAndANewClientIsFirst(t *testing.T) {
	t.Parallel()
	cutOff := func(s *site) (client *agent, fresh cluster, newcomer *agent) {
		old, fresh := s.cluster("old", 1), s.cluster("new", 1)
		client, newcomer = s.client("client", old), s.client("newcomer", fresh)
		s.waitSaved(client)
		outlive([]*agent{client}, old...)
		s.refused("unconfirmed", client, fresh.Targets()...).says("--follow any", "restart")
		return client, fresh, newcomer
	}
	for name, stop := range map[string]func(*agent){"after a crash": (*agent).Kill, "after a leave": (*agent).Stop} {
		t.Run("the client is restarted "+name, func(t *testing.T) {
			inWorld(t, func(s *site) {
				client, fresh, newcomer := cutOff(s)
				stop(client)
				s.preflight(client, fresh.Targets()...).finds(0).vets(1, 1)
				s.launch("run", client, fresh.Targets()...).wantStarted()
				s.wantWhole(fresh, newcomer, client)
			})
		})
	}
	t.Run("its server is forced to leave", func(t *testing.T) {
		inWorld(t, func(s *site) {
			s.cfg.ACL = false // without a server, no token can be resolved that allows it
			client, fresh, newcomer := cutOff(s)
			s.must(client.API().Agent().ForceLeave("old1"))
			client.WaitStatus("old1", consultest.Left)
			s.joins(client, fresh.Targets()...)
			s.wantWhole(fresh, newcomer, client)
		})
	})
}

func TestRunFollowsAnyOnceItsOwnClusterHasStopped(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b, dns := s.cluster("a", 1), s.cluster("b", 1), dnstest.New(s.t)
		client, theirs := s.stopped("client"), s.client("theirs", b)
		dns.SetAddrs(serversName, a.IPs()...)
		run := s.launch("run", client, "--follow", "any", "--interval", "200ms", "--backoff-max", "500ms",
			"--dns-server", dns.Addr().String(), serversName).wantStarted()
		s.wantWhole(a, client)

		dns.SetAddrs(serversName, b.IPs()...)
		run.WaitOutput("reason=would_merge")
		s.wantWhole(b, theirs)
		a[0].Kill()
		s.wantWhole(b, theirs, client)
	})
}

func TestAWatcherForgetsWhatItRefusedWhenItsAgentRestarts(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		client, theirs := s.client("client", a), s.client("theirs", b)
		w := clitest.Watch(s.t, "--http-addr", client.URL(), "--config-dir", client.ConfigDir(), b[0].Target())
		w.WaitReason("would_merge")
		s.waitSaved(client)
		outlive([]*agent{client}, a...)
		w.WaitRounds(3)
		consultest.WantJoins(s.t, client, 0)

		client.Restart()
		w.WaitReason("joined")
		s.wantWhole(b, theirs, client)
	})
}

// Serf takes the snapshot in random order, and gives each silent address 10 s.
func TestARestartedClientsSnapshotStillLeadsToALiveServer(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		client := s.client("client", a)
		s.cutPower(client)
		a[0].WaitStatus("client", consultest.Failed)
		s.must(a[0].API().Agent().ForceLeave("client")) // or the server would dial it
		s.addSilentMembers(client, 100)
		client.Start()

		s.refused("would_merge", client, b.Targets()...)
		s.refused("would_merge", client, "--follow", "any", b[0].Target())
		s.wantWhole(b)
		s.ensure(client, slices.Concat(b.Targets(), a.Targets())...).is(0, "joined")
		s.wantWhole(a, client)
		s.wantWhole(b)
	})
}

func TestTheOnlyServerStartsAtOnceWithoutItsRaftLog(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		client := s.client("client", a, noProbes)
		s.cutPower(a...)
		s.must(os.RemoveAll(filepath.Join(a[0].DataDir(), "raft")))

		s.vetAlone(a[0], a.Targets()...).finds(0)
		if status := client.Members().Status("a1"); status != consultest.Alive {
			s.t.Fatalf("the client lists the server as %s", status)
		}
		s.launch("run", a[0], a.Targets()...).wantStarted()
		s.mark("wiped", a)
		s.wantWhole(a, client)
	})
}

func TestANewClientHasTheNewKeyBeforeTheServers(t *testing.T) {
	inWorld(t, func(s *site) {
		a, newKey := s.cluster("a", 1), consultest.NewGossipKey()
		early := s.stopped("early", func(c *config) { c.GossipKey = newKey })
		s.preflight(early, a.Targets()...).finds(0, "warning wrong_gossip_key")
		s.launch("run", early, a.Targets()...).wantStarted().WaitOutput("reason=wrong_gossip_key")

		keyring := a[0].API().Operator()
		s.must(keyring.KeyringInstall(newKey, nil))
		consultest.Eventually(s.t, func() error { return keyring.KeyringUse(newKey, nil) })
		s.wantWhole(a, early)
	})
}

func TestAWrongDatacenterStopsNoStart(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		lost := s.stopped("lost", func(c *config) { c.Datacenter, c.RetryJoin = "dc2", a.Targets() })
		s.preflight(lost).finds(0, "warning wrong_datacenter")
		s.launch("run", lost).wantStarted().WaitOutput("reason=wrong_datacenter")
		s.wantWhole(a)
	})
}
