package evidence

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
)

var errMended = errors.New("the pool was mended by Consul itself")

// wantListed requires that the leader has the agent already. A follower may
// learn of it from the leader's gossip, a moment later.
func wantListed(t *testing.T, servers cluster, a *agent) {
	t.Helper()
	if leader := servers.Leader(); !lists(leader, a) {
		t.Errorf("the leader lacks %s: it has %v", a.Name(), leader.Members())
	}
	for _, server := range servers {
		server.WaitStatus(a.Name(), consultest.Alive)
	}
}

func TestANodeReturnsUnderItsNameAtANewIP(t *testing.T) {
	s := newSite(t, full)
	servers := consultest.NewCluster(t, 2, s.cfg)
	server := servers[0]
	pod, watched := newMember(t, server, s.cfg), newMember(t, server, s.with(func(c *config) { c.HideKey = true }))
	pod.Move()
	watched.Move()
	watched.ForgetMembers()
	outlive(servers, pod, watched)
	consultest.Boot(t, pod, watched)
	pod.Join(server) // as its retry_join would: it now lists everyone
	pod.WaitLeader()

	s.check(pod, server.Target()).Exits(1, "not_listed").Says("30")
	w := s.watch(watched, server.Target())
	w.WaitReason("not_listed")
	w.WaitMetric("consul_join_confirmed", 0)
	running := s.start("ensure", pod, "--timeout", "100s", "--backoff-max", "200ms", server.Target())
	t.Parallel() // only now, so that Consul's 30 s pass beside the other tests

	got := running.Outcome().Exits(0, "joined").Confirmed(true)
	wantListed(t, servers, pod)
	const betweenJoins = 2 * time.Second
	if limit := 1 + int(got.Report.ElapsedSeconds/betweenJoins.Seconds()); pod.Joins() > limit {
		t.Errorf("%d joins, want at most %d, from %s", pod.Joins(), limit, got.Result)
	}
	w.WaitMetric("consul_join_confirmed", 1)
	wantListed(t, servers, watched)
}

func TestTheOnlyServerIsRebuiltAtItsAddress(t *testing.T) {
	atEach(t, []reach{full, rpcOnly}, func(t *testing.T, s site) {
		s.cfg.Extra = noProbes
		server, client := newPair(t, s.cfg)
		untilItHolds(t, func() error {
			waitForSilence(t, client)
			server.Wipe()
			server.Start()
			client.WaitLeader()
			got := s.check(client, server.Target())
			if lists(server, client) {
				return errMended
			}
			got.Exits(1, "not_listed")
			return nil
		})
		if s.hiddenKey { // nothing tells the rebuilt server from a stranger at its address
			s.try(client, server.Target()).Exits(1, "not_listed").Says("gossip key")
			consultest.WantJoins(t, client, 0)
			return
		}
		s.ensure(client, server.Target()).Exits(0, "joined").Confirmed(true)
		if !lists(server, client) {
			t.Errorf("the server has %v", server.Members())
		}
		if client.Joins() == 0 {
			t.Error(errMended)
		}
	})
}

// Joining again would bring the rebuilt server's new log to the old follower.
func TestTheLeaderIsRebuiltWhileAFollowerLives(t *testing.T) {
	atEach(t, []reach{full, rpcOnly}, func(t *testing.T, s site) {
		s.cfg.Extra = noProbes
		untilItHolds(t, func() error {
			leader, client := newPair(t, s.cfg)
			follower := cluster{leader}.NewClient(s.with(func(c *config) { c.Server = true }))
			client.WaitAlive(3)
			waitForSilence(t, leader, follower, client)
			leader.Wipe()
			follower.ForgetMembers()
			leader.Start()
			client.WaitLeader() // its requests now go to the rebuilt server, the only one that is up
			waitRegistered(t, client, leader)
			follower.Start()

			got := s.try(client, leader.Target())
			if client.Joins() > 0 {
				t.Fatalf("it joined: %s", got.Result)
			}
			if lists(leader, client) || lists(leader, follower) {
				return errMended
			}
			got.Exits(1, "not_listed")
			return nil
		})
	})
}

// waitRegistered has the client put its own node into the server's catalog,
// as any client does that can reach the RPC port, listed in gossip or not.
func waitRegistered(t *testing.T, client, server *agent) {
	t.Helper()
	consultest.Eventually(t, func() error {
		if err := client.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "web"}); err != nil {
			return err
		}
		node, _, err := server.API().Catalog().Node(client.Name(), nil)
		if err == nil && node == nil {
			err = errors.New("the client has not registered itself")
		}
		return err
	})
}

func TestATwinIsNotConfirmedByItsNamesakesHealth(t *testing.T) {
	atEach(t, []reach{full, rpcOnly}, func(t *testing.T, s site) {
		server, original := newPair(t, s.cfg)
		twin := consultest.New(t, s.with(func(c *config) { c.Name = original.Name() }))
		twin.Join(server)
		twin.WaitLeader()

		s.check(twin, server.Target()).Exits(78, "name_conflict").Says(original.IP().String())
		s.check(original, server.Target()).IsJoined().Confirmed(true)
	})
}

func TestACloneIsNotConfirmedByTheAddressThatItWrote(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server := consultest.NewCluster(t, 1, s.cfg)[0]
	identity := s.with(func(c *config) { c.Name, c.NodeID = "cloned", consultest.NewNodeID() })
	original, clone := newMember(t, server, identity), consultest.New(t, identity)
	clone.Join(server)
	consultest.Eventually(t, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", clone.LANAddr().String())
		if err != nil {
			return nil //nolint:nilerr // the closed port is what is awaited
		}
		return errors.Join(errors.New("the clone still gossips"), conn.Close())
	})

	// The clone makes this write by itself about once a minute, and the leader undoes it as often.
	untilItHolds(t, func() error {
		entry := &api.CatalogRegistration{ID: identity.NodeID, Node: identity.Name, Address: clone.IP().String()}
		if _, err := clone.API().Catalog().Register(entry, nil); err != nil {
			return err
		}
		ofClone, ofOriginal := s.check(clone, server.Target()), s.check(original, server.Target())
		if node, _, err := server.API().Catalog().Node(identity.Name, nil); err != nil || node.Node.Address != entry.Address {
			return errMended
		}
		ofClone.Exits(78, "name_conflict").Says(original.IP().String())
		ofOriginal.IsJoined().Confirmed(true)
		return nil
	})
}

func TestALeavingMemberThatListsTheAgentIsAMatch(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, client := newPair(t, config{})
	neverJoins(t, client)

	untilItHolds(t, func() error {
		client.MarkLeaving(server)
		checked, ensured := s.check(client, server.LANAddr().String()), s.ensure(client, server.LANAddr().String())
		if client.Members().Status(server.Name()) != consultest.Leaving {
			return errMended
		}
		checked.IsJoined().Confirmed(true)
		ensured.IsJoined().Confirmed(true)
		return nil
	})
}
