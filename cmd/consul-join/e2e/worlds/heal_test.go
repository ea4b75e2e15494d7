package worlds

import (
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// plainAndSecured runs the story with and without gossip encryption and mutual TLS.
func plainAndSecured(t *testing.T, story func(*site)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) {
		inWorld(t, func(s *site) {
			s.cfg.GossipKey = ""
			story(s)
		})
	})
	t.Run("secured", func(t *testing.T) {
		inWorld(t, func(s *site) {
			s.cfg.CA = consultest.NewCA()
			story(s)
		})
	})
}

// ensureAll runs ensure beside every agent at once.
func (s *site) ensureAll(targets []string, agents ...*agent) {
	s.t.Helper()
	var runs []*clitest.Process
	for _, a := range agents {
		runs = append(runs, s.begin(beside("ensure", a), targets))
	}
	for _, run := range runs {
		s.answerOf(run).is(0, "joined")
	}
}

// runAll starts every agent at once through run, waits until they are whole, and cuts their power.
func (s *site) runAll(targets []string, servers cluster, clients ...*agent) {
	s.t.Helper()
	all := slices.Concat(servers, clients)
	var runs []launched
	for _, a := range all {
		runs = append(runs, s.launch("run", a, targets...))
	}
	for _, run := range runs {
		run.wantStarted()
	}
	s.wantWhole(servers, clients...)
	s.waitSaved(all...)
	for _, run := range runs {
		run.WaitOutput("msg=joined")
	}
	s.wantNoMerge()
	for _, run := range runs {
		run.crash()
	}
}

func TestFiveNewServersStartAtOnce(t *testing.T) {
	plainAndSecured(t, func(s *site) {
		servers := s.servers("a", 5)
		s.ensureAll(servers.Targets(), servers...)
		s.mark("a", servers)
		s.wantWhole(servers)
	})
}

// The stages share their agents, since starting those is most of the cost.
func TestThreeNewServersStartAtOnceAndAreAllReplaced(t *testing.T) {
	plainAndSecured(t, func(s *site) {
		servers, clients := s.servers("a", 3), []*agent{s.started("web"), s.started("db")}
		s.ensureAll(servers.Targets(), slices.Concat(servers, clients)...)
		s.mark("a", servers)
		s.wantWhole(servers, clients...)

		s.t.Log("the orphans come first")
		outlive(clients, servers...)
		servers = s.servers("b", 3)
		s.joins(clients[0], servers[0].Target())
		s.ensureAll(servers.Targets(), slices.Concat(servers, clients)...)
		s.mark("b", servers)
		s.wantWhole(servers, clients...)

		s.t.Log("the orphans come last, and one of them after a restart")
		s.cutPower(clients[1])
		outlive(clients[:1], servers...)
		servers = s.servers("c", 3)
		s.ensureAll(servers.Targets(), servers...)
		s.mark("c", servers)
		s.joins(clients[0], servers.Targets()...)
		s.launch("run", clients[1], servers.Targets()...).wantStarted()
		s.wantWhole(servers, clients...)
	})
}

func TestAPowerCutHealsThroughRun(t *testing.T) {
	plainAndSecured(t, func(s *site) {
		a, b := s.cluster("a", 3), s.cluster("b", 1)
		client := s.client("client", a)
		all := append(cluster{client}, a...)
		s.cutPower(all...)

		s.t.Log("at the same IPs")
		s.runAll(a.Targets(), a, client)

		s.t.Log("at new IPs")
		for _, member := range all {
			member.Move()
		}
		s.runAll(a.Targets(), a, client)

		// The stranger is a client, since Raft would dial a server there, and no command can stop that.
		s.t.Log("with one IP reused by a stranger")
		stranger := s.client("stranger", b, atIPOf(a[1]))
		a[1].Move()
		s.runAll(a.Targets(), a, client)
		s.wantWhole(b, stranger)
	})
}

// They expect four: with more servers than that, Consul can bootstrap them with different lists of peers.
func TestASplitWithoutALeaderHeals(t *testing.T) {
	plainAndSecured(t, func(s *site) {
		servers := s.servers("a", 4)
		servers[0].Join(servers[1])
		servers[2].Join(servers[3])
		s.joins(servers[0], servers.Targets()...)
		s.mark("a", servers)
		s.wantWhole(servers)
	})
}
