package evidence

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// newLeaderAndFollower starts two servers whose roles outlast a restart, since
// the follower is ten times as slow to call an election.
func newLeaderAndFollower(t *testing.T, s site) (leader, follower *agent) {
	t.Helper()
	s.cfg.Extra = noProbes
	servers := consultest.NewCluster(t, 2, s.cfg)
	servers[0].WaitRegistered()
	leader, follower = servers.LeaderAndFollower()
	if err := os.WriteFile(filepath.Join(follower.ConfigDir(), "30-slow.hcl"), []byte("performance { raft_multiplier = 10 }"), 0o600); err != nil {
		t.Fatal(err)
	}
	follower.Restart()
	follower.Join(leader)
	follower.WaitRegistered()
	return leader, follower
}

// checkAloneInGossip restarts loner without its members, and checks it against
// itself and against both servers.
func checkAloneInGossip(t *testing.T, s site, loner, other, leader *agent) (itself, both clitest.Outcome) {
	t.Helper()
	untilItHolds(t, func() error {
		loner.ForgetMembers()
		loner.Start()
		loner.WaitLeader() // Raft finds its peers from its own log
		itself, both = s.check(loner, loner.Target()), s.check(loner, loner.Target(), other.Target())
		if lists(loner, other) {
			return errMended
		}
		if got := loner.Leader(); got != leader.RPCAddr().String() {
			return fmt.Errorf("the leader is %q, not %s", got, leader.Name())
		}
		return nil
	})
	return itself, both
}

func TestAServerAloneInGossipIsNotJoined(t *testing.T) {
	atEach(t, []reach{full, rpcOnly, neither}, func(t *testing.T, s site) {
		leader, loner := newLeaderAndFollower(t, s)
		itself, both := checkAloneInGossip(t, s, loner, leader, leader)
		itself.Exits(1, "not_joined", "not_listed")
		if s.reach == neither {
			both.Exits(78, "unconfirmed") // only an IP says that the other is its leader
			return
		}
		both.Exits(1, "join_needed")
		s.ensure(loner, loner.Target(), leader.Target()).Exits(0, "joined")
		if !lists(loner, leader) {
			t.Errorf("it has %v", loner.Members())
		}
	})
}

func TestALeaderAloneInGossipIsNotJoined(t *testing.T) {
	atEach(t, []reach{full, rpcOnly, neither}, func(t *testing.T, s site) {
		loner, follower := newLeaderAndFollower(t, s)
		itself, both := checkAloneInGossip(t, s, loner, follower, loner)
		itself.Exits(1, "not_joined", "not_listed")
		if s.reach == neither {
			both.Exits(78, "unconfirmed") // only an IP says that the other is its peer
			return
		}
		both.Exits(1, "join_needed")
		s.ensure(loner, loner.Target(), follower.Target()).Exits(0, "joined")
		if !lists(loner, follower) {
			t.Errorf("it has %v", loner.Members())
		}
	})
}
