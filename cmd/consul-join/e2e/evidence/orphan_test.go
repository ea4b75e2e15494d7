package evidence

import (
	"fmt"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestASideWhoseOnlyServerIsEmptyHasNothingToLose(t *testing.T) {
	atEach(t, []reach{full, fullByTLS}, func(t *testing.T, s site) {
		orphan, empty := newOrphans(t, 1, s.cfg)[0], newServers(t, 1, 3, s.cfg)[0]
		orphan.Join(empty)
		working := newServer(t, s.cfg)

		s.ensure(orphan, working.Target()).Joins().Confirmed(true)
		consultest.WantOnePool(t, orphan, empty, working)
	})
}

func TestAnOrphanWaitsForAPausedServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, client := newPair(t, s.cfg)
	other := newServer(t, s.cfg)
	server.Freeze()
	client.WaitStatus(server.Name(), consultest.Failed)

	s.ensure(client, "--retry-max", "1", other.Target()).Exits(78, "servers_paused")
	consultest.WantJoins(t, client, 0)
	server.Kill()
	s.ensure(client, other.Target()).Joins()
}

func TestACLsHideAnOrphansFormerServers(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, client := newPair(t, s.with(func(c *config) { c.ACL, c.Extra = true, `acl { token_ttl = "1h", policy_ttl = "1h" }` }))
	other := newServer(t, s.cfg)
	token := server.NewToken(fmt.Sprintf(`agent %[1]q { policy = "write" }`+"\n"+`node %[1]q { policy = "read" }`, client.Name()))
	s.ensure(client, "--token", token, server.Target()).IsJoined() // the agent now knows the token
	outlive([]*agent{client}, server)

	s.try(client, "--token", token, other.Target()).Exits(78, "unconfirmed")
	consultest.WantJoins(t, client, 0)
	s.ensure(client, "--token", consultest.RecoveryToken, other.Target()).Joins()
}

func TestAMergeRefusedWithoutALeaderIsNotRemembered(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	servers, replacement := consultest.NewCluster(t, 2, s.cfg), newServer(t, s.cfg)
	client := newMember(t, servers[0], s.cfg)
	survivor := loseQuorum(t, servers)
	client.WaitAlive(2)

	w := s.watch(client, replacement.Target())
	w.WaitReason("would_merge")
	consultest.WantJoins(t, client, 0)
	survivor.Kill()
	w.WaitReason("joined")
	consultest.WantOnePool(t, client, replacement)
}

func TestAMergeRefusedUnderALeaderIsRemembered(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	server, client := newPair(t, s.cfg)
	stranger := newServer(t, s.cfg)
	neverJoins(t, client)

	w := s.watch(client, stranger.Target())
	w.WaitReason("would_merge")
	outlive([]*agent{client}, server)
	w.WaitRounds(10)
	consultest.WantOnePool(t, stranger)
}
