package worlds

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

var hardened = flag.Bool("hardened", false, "give every site mutual TLS, and ACLs that deny by default")

func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }

type (
	agent   = consultest.TestAgent
	cluster = consultest.TestCluster
	config  = consultest.Config
)

// loudGossip repeats news more often. Dead members use up some of the default four
// sends, and an agent that is missed then waits 30 s for an exchange of state.
const loudGossip = "gossip_lan { retransmit_mult = 20 }\n"

// site is one test's agents. All share a gossip key, so nothing but consul-join
// keeps their clusters apart.
type site struct {
	t      *testing.T
	cfg    config // of the agents that are still to be made
	agents []*agent
	logs   map[string]string // the cluster whose log each server holds, by the server's name
	env    []string          // of consul-join
	under  []string          // what runs consul-join
}

// inWorld runs the story at a new site. However it ends, no pool may have two Raft logs.
func inWorld(t *testing.T, story func(*site)) {
	t.Helper()
	t.Parallel()
	consultest.NeedOwnIPs(t)
	cfg := config{GossipKey: consultest.NewGossipKey(), IDInDataDir: true, Extra: loudGossip}
	if *hardened {
		cfg.CA, cfg.ACL = consultest.NewCA(), true
	}
	s := &site{t: t, cfg: cfg, logs: map[string]string{}}
	defer s.wantNoMerge()
	story(s)
}

func (s *site) wantNoMerge() {
	s.t.Helper()
	for _, a := range s.agents {
		pool, _ := a.Agent.Members() // one that is down is in no pool
		held := map[string]bool{}
		for _, name := range pool.Alive() {
			if log, holds := s.logs[name]; holds {
				held[log] = true
			}
		}
		if len(held) > 1 {
			s.t.Errorf("the logs of %v are in one pool: %s sees %v", slices.Sorted(maps.Keys(held)), a.Name(), pool.Alive())
			return
		}
	}
}

// stopped is an agent that has never run.
func (s *site) stopped(name string, changes ...func(*config)) *agent {
	s.t.Helper()
	cfg := s.cfg
	cfg.Name = name
	for _, change := range changes {
		change(&cfg)
	}
	a := consultest.NewUnstarted(s.t, cfg)
	s.agents = append(s.agents, a)
	return a
}

// started is an agent that runs, and has joined nothing.
func (s *site) started(name string, changes ...func(*config)) *agent {
	s.t.Helper()
	a := s.stopped(name, changes...)
	a.Start()
	return a
}

func expecting(n int) func(*config)    { return func(c *config) { c.BootstrapExpect = n } }
func atIPOf(a *agent) func(*config)    { return func(c *config) { c.IP = a.IP() } }
func withHCL(hcl string) func(*config) { return func(c *config) { c.Extra += hcl + "\n" } }

// servers starts n new servers that expect each other, and have not met.
func (s *site) servers(name string, n int) (servers cluster) {
	s.t.Helper()
	for i := range n {
		servers = append(servers, s.stopped(fmt.Sprint(name, i+1), expecting(n)))
	}
	consultest.Boot(s.t, servers...)
	return servers
}

// cluster starts a working cluster, whose data is its name.
func (s *site) cluster(name string, n int) cluster {
	s.t.Helper()
	return s.found(name, s.servers(name, n)...)
}

// found makes a cluster of running servers, without consul-join.
func (s *site) found(name string, servers ...*agent) cluster {
	s.t.Helper()
	for _, server := range servers[1:] {
		server.Join(servers[0])
	}
	s.mark(name, servers)
	return servers
}

// mark waits until the servers are one cluster, and gives it its name as data.
func (s *site) mark(name string, servers cluster) {
	s.t.Helper()
	s.wantOneRaft(servers)
	consultest.PutData(s.t, servers[0], name)
	consultest.WantData(s.t, name, servers...)
	for _, server := range servers {
		s.logs[server.Name()] = name
	}
}

// client starts a client of the cluster.
func (s *site) client(name string, servers cluster, changes ...func(*config)) *agent {
	s.t.Helper()
	client := s.started(name, changes...)
	client.Join(servers[0])
	client.WaitRegistered()
	for _, server := range servers {
		server.WaitStatus(name, consultest.Alive)
	}
	return client
}

// wantOneRaft waits until the servers are each other's peers, under one leader.
func (s *site) wantOneRaft(servers cluster) {
	s.t.Helper()
	for _, server := range servers {
		consultest.Eventually(s.t, func() error {
			peers, err := server.API().Status().Peers()
			leader := server.Leader()
			if err == nil && (leader == "" || leader != servers[0].Leader() || len(peers) != len(servers)) {
				err = fmt.Errorf("%s has the peers %v and the leader %q", server.Name(), peers, leader)
			}
			return err
		})
	}
}

// wantWhole waits until these agents, and no others, are a working cluster with its own data.
func (s *site) wantWhole(servers cluster, clients ...*agent) {
	s.t.Helper()
	consultest.WantOnePool(s.t, slices.Concat(servers, clients)...)
	s.wantOneRaft(servers)
	consultest.WantData(s.t, s.logs[servers[0].Name()], servers...)
}

// cutPower kills agents of a working cluster, once each has its pool on disk.
func (s *site) cutPower(agents ...*agent) {
	s.t.Helper()
	s.waitSaved(agents...)
	for _, a := range agents {
		a.Kill()
	}
}

// waitSaved waits until each agent's snapshot has its pool and an event.
func (s *site) waitSaved(agents ...*agent) {
	s.t.Helper()
	for _, a := range agents {
		s.must(a.WaitSaved(s.t.Context()))
	}
}

// outlive kills the dead, and waits until the living have noticed.
func outlive(living []*agent, dead ...*agent) {
	for _, a := range dead {
		a.Kill()
	}
	for _, a := range living {
		for _, other := range dead {
			a.WaitStatus(other.Name(), consultest.Failed)
		}
	}
}

// pointAt sets the agent's retry_join, for its next start.
func (s *site) pointAt(a *agent, targets ...string) {
	s.t.Helper()
	s.write(filepath.Join(a.ConfigDir(), "30-join.hcl"), `retry_join = ["`+strings.Join(targets, `", "`)+`"]`)
}

func (s *site) read(path string) string {
	s.t.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return string(text)
}

func (s *site) write(path, text string) {
	s.t.Helper()
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
