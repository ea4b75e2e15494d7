package memcluster_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	oneKey     = "b25lb25lb25lb25lb25lMQ=="
	anotherKey = "dHdvdHdvdHdvdHdvdHdvMg=="
)

// scenarios are each played twice: in memory, and by real agents.
var scenarios = map[string]func(*stage){
	"a cluster forms, and loses a server": func(s *stage) {
		for _, name := range []string{"s1", "s2", "s3"} {
			s.start(name, memcluster.Config{BootstrapExpect: 3})
		}
		s.start("client", memcluster.Config{RetryJoin: []string{"127.0.0.1:1"}})
		s.observe("s1", "client")
		s.join("s2", "s1")
		s.join("client", "s1")
		s.observe("s1", "client")
		s.explain("s3", "s1", "s3")
		s.join("s3", "s2")
		s.observe("s1", "s2", "s3", "client")
		s.explain("client", "s1", "s2:8301", "s3:8302")

		s.crash("s3")
		s.observe("s1", "client")
		s.explain("client", "s3")
	},

	"a quorum is lost, and comes back": func(s *stage) {
		s.start("s1", memcluster.Config{BootstrapExpect: 2})
		s.start("s2", memcluster.Config{BootstrapExpect: 2})
		s.start("client", memcluster.Config{})
		s.join("s2", "s1")
		s.join("client", "s1")
		s.observe("s1", "s2", "client")
		s.crash("s2")
		s.observe("s1", "client")
		s.restart("s2")
		s.observe("client")

		// Without its log, it still has its node ID and so its vote.
		s.wipeRaft("s2")
		s.observe("client")
		s.restart("s2")
		s.observe("s2", "client")
	},

	"the catalog, and a name that is reserved for its old IP": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1})
		s.start("old", memcluster.Config{Name: "pod", NodeID: firstID})
		s.observe("server")
		s.catalog("old")
		s.join("old", "server")
		s.catalog("old", "server")
		s.crash("old")
		s.observe("server")
		s.start("new", memcluster.Config{Name: "pod", NodeID: firstID})
		s.hurry(func() {
			s.join("new", "server")
			s.observe("server", "new")
			s.catalog("new")
			s.explain("new", "server")
		})
	},

	"a member that stays leaving until it joins again": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1})
		s.start("client", memcluster.Config{})
		s.observe("server")
		s.join("client", "server")
		s.observe("client")
		s.markLeaving("client", "server")
		s.observe("client")
		s.explain("client", "server:8301")
		s.join("server", "client")
		s.observe("client")
	},

	"a survivor is asked for its log": func(s *stage) {
		s.start("s1", memcluster.Config{BootstrapExpect: 2, RPC: memcluster.MutualTLS})
		s.start("s2", memcluster.Config{BootstrapExpect: 2, RPC: memcluster.MutualTLS})
		s.start("stranger", memcluster.Config{BootstrapExpect: 1})
		s.join("s2", "s1")
		s.observe("s1", "stranger")
		s.crash("s2")
		s.observe("s1")
		for _, label := range []string{"asks", "cannot"} {
			security := map[string]memcluster.RPCSecurity{"asks": memcluster.MutualTLS, "cannot": memcluster.MutualTLSHidden}
			s.start(label, memcluster.Config{Server: true, RPC: security[label]})
			s.join(label, "s1")
			s.explain(label, "stranger")
		}
	},

	"joins that fail": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1, NodeID: firstID})
		s.start("client", memcluster.Config{})
		s.start("abroad", memcluster.Config{Datacenter: "dc2"})
		s.start("twin", memcluster.Config{NodeID: firstID})
		s.observe("server")
		s.explain("client", "server", "server:8302", "server:1", "client", "abroad")
		s.explainRPCPort("client", "server:8300")
		s.explain("twin", "server")
		s.join("client", "client")
		s.join("client", "server:1")
		s.joinRPCPort("client", "server:8300")
		s.join("client", "abroad")
		s.join("twin", "server")
		s.joinWAN("client", "server:8302")
		s.observe("server", "client", "twin")
		// Last, because the real client takes the WAN pool in before the server objects.
		s.joinWAN("server", "client")
	},

	"gossip keys": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1, GossipKey: oneKey})
		s.start("same", memcluster.Config{GossipKey: oneKey})
		s.start("other", memcluster.Config{GossipKey: anotherKey})
		s.start("plain", memcluster.Config{})
		for _, client := range []string{"other", "plain", "same"} {
			s.explain(client, "server")
			s.join(client, "server")
			s.observe(client)
		}
		s.join("same", "plain")
	},

	"two clusters and two datacenters": func(s *stage) {
		s.start("home", memcluster.Config{BootstrapExpect: 1})
		s.start("stranger", memcluster.Config{BootstrapExpect: 1})
		s.start("abroad", memcluster.Config{BootstrapExpect: 1, Datacenter: "dc2"})
		s.start("spare", memcluster.Config{Server: true})
		s.observe("home", "stranger", "spare")
		s.explain("home", "stranger")
		s.join("spare", "home")
		s.observe("home", "spare")
		s.joinWAN("abroad", "home:8302")
		s.observe("abroad", "spare")
	},

	"a load balancer, a pause and a leave": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1})
		s.start("client", memcluster.Config{})
		s.start("leaver", memcluster.Config{})
		s.addFaults("server")
		s.explain("client", "balancer", "stall", "silence")
		s.join("client", "balancer")
		s.join("leaver", "client")
		s.observe("client", "server")
		s.explain("client", "balancer")
		s.leave("leaver")
		s.observe("client")
		s.pause("server")
		s.observe("client")
		s.explain("client", "server")
	},

	"a look outlasts a pause": func(s *stage) {
		s.start("client", memcluster.Config{})
		s.start("other", memcluster.Config{})
		s.lookAcrossAPause("client", "other")
	},

	"a join holds the lock after its caller has gone": func(s *stage) {
		s.start("client", memcluster.Config{})
		s.start("other", memcluster.Config{})
		s.addFaults("other")
		s.joinBriefly("client", "silence", "other")
		s.observe("client")
	},

	"a name is taken": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1})
		s.start("first", memcluster.Config{})
		s.start("second", memcluster.Config{Name: "first"})
		s.join("first", "server")
		s.observe("first", "server")
		s.explain("second", "server")
		s.join("second", "server")
		s.observe("server")
		s.eventuallyJoin("second", "second")
	},

	"a name is taken, and the pool makes the join": func(s *stage) {
		s.start("server", memcluster.Config{BootstrapExpect: 1})
		s.start("first", memcluster.Config{})
		s.start("second", memcluster.Config{Name: "first"})
		s.join("first", "server")
		s.observe("server")
		s.join("server", "second")
		s.observe("server")
		s.eventuallyJoin("second", "second")
	},

	"ACLs": func(s *stage) {
		s.acl = true
		s.start("server", memcluster.Config{BootstrapExpect: 1})
		s.start("client", memcluster.Config{})
		s.observe("server")
		for _, token := range []memcluster.Token{memcluster.NoToken, memcluster.OwnNodeToken} {
			s.setToken("client", token, "server")
			s.observe("client")
			s.join("client", "server")
		}
		s.setToken("client", memcluster.RecoveryToken, "server")
		s.join("client", "server")
		for _, token := range []memcluster.Token{memcluster.RecoveryToken, memcluster.NoToken, memcluster.OwnNodeToken} {
			s.setToken("client", token, "server")
			s.observe("client")
			if token == memcluster.RecoveryToken {
				s.catalogByRecoveryToken("client")
			} else {
				s.catalog("client")
			}
			s.explain("client", "server")
		}
	},
}

const firstID = "11111111-2222-3333-4444-555555555555"

func TestAnswersAsRealConsulDoes(t *testing.T) {
	consultest.Need(t)
	consultest.NeedOwnIPs(t)
	// The scenarios mostly wait, so they all run at once, whatever -parallel is.
	done := make(chan struct{})
	for name, scenario := range scenarios {
		go func() {
			defer func() { done <- struct{}{} }()
			t.Run(name, func(t *testing.T) { conform(t, scenario) })
		}()
	}
	for range scenarios {
		<-done
	}
}

// conform writes down what the agents in memory answer once they are at rest,
// and then waits at each step for the real ones to answer the same.
func conform(t *testing.T, scenario func(*stage)) {
	var answers []any
	synctest.Test(t, func(t *testing.T) {
		world := newMemoryWorld()
		var s *stage
		s = newStage(t, world, func(_ string, _ bool, ask func() any) {
			if time.Sleep(time.Second); !s.hurried {
				world.rest()
			}
			answers = append(answers, ask())
		})
		scenario(s)
	})

	scenario(newStage(t, newRealWorld(t), func(step string, repeatable bool, ask func() any) {
		want := answers[0]
		answers = answers[1:]
		var diff string
		_ = consultest.Poll(t.Context(), func() error {
			if diff = cmp.Diff(want, ask()); diff != "" && repeatable {
				return errors.New("the answers differ")
			}
			return nil
		})
		if diff != "" {
			t.Fatalf("%s (-memory +real):\n%s", step, diff)
		}
	}))
}
