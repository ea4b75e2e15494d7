package evidence

import (
	"errors"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// follow is what an orphan needs where it can't read a pool, and so can't see a replacement in it.
func (s site) follow() []string {
	if s.hiddenKey {
		return []string{"--follow", "any"}
	}
	return nil
}

// heal runs ensure beside every agent at once, and wants one working cluster of it.
func (s site) heal(servers cluster, clients ...*agent) {
	s.t.Helper()
	all := slices.Concat(servers, clients)
	args := slices.Concat(s.follow(), []string{"--backoff-max", "1s"}, servers.Targets())
	var runs []*clitest.Process
	for _, a := range all {
		runs = append(runs, s.start("ensure", a, args...))
	}
	for _, running := range runs {
		if got := running.Outcome().Exits(0, "joined"); got.Report.Rounds > 1 {
			s.t.Logf("%.1f s and %d rounds:\n%s", got.Report.ElapsedSeconds, got.Report.Rounds, got.Result.Stderr)
		}
	}
	consultest.WantOnePool(s.t, all...)
	wantOneRaft(s.t, servers)
}

// The stages share their agents, since starting those is most of the cost. Package worlds has them with full evidence.
func TestAClusterIsFoundedLosesPowerAndIsReplaced(t *testing.T) {
	atEach(t, []reach{keyOnly, rpcByTLS}, func(t *testing.T, s site) {
		t.Log("three new servers start at once")
		servers, clients := newServers(t, 3, 3, s.cfg), []*agent{consultest.New(t, s.cfg), consultest.New(t, s.cfg)}
		all := slices.Concat(servers, clients)
		s.heal(servers, clients...)
		consultest.PutData(t, servers[0], "old")

		t.Log("a power cut, with the same IPs")
		for _, a := range all {
			a.ForgetMembers() // or Consul would need no help
		}
		consultest.Boot(t, all...)
		s.heal(servers, clients...)
		consultest.WantData(t, "old", servers...)

		t.Log("a power cut, with new IPs")
		for _, a := range all {
			a.Move()
		}
		consultest.Boot(t, all...)
		s.heal(servers, clients...)
		consultest.WantData(t, "old", servers...)

		t.Log("all servers are replaced, and the orphans arrive first")
		outlive(clients, servers...)
		servers = newServers(t, 3, 3, s.cfg)
		if s.hiddenKey {
			s.check(clients[0], servers[0].Target()).Exits(78, "unconfirmed").Says("--follow any")
		}
		s.ensure(clients[0], append(s.follow(), servers[0].Target())...).Joins()
		s.heal(servers, clients...)
		consultest.PutData(t, clients[0], "new")
		consultest.WantData(t, "new", servers...)
	})
}

// newHalves starts four servers, split two and two. They expect four: with more
// servers than that, Consul can bootstrap them with different lists of peers.
func newHalves(t *testing.T, s site) cluster {
	t.Helper()
	servers := newServers(t, 4, 4, s.cfg)
	servers[0].Join(servers[1])
	servers[2].Join(servers[3])
	return servers
}

func TestASplitWithoutALeader(t *testing.T) {
	atEach(t, []reach{keyOnly, rpcOnly}, func(t *testing.T, s site) {
		servers := newHalves(t, s)
		if s.noFiles { // two clusters that are both short of servers look the same
			s.check(servers[0], servers[2].Target()).Exits(78, "unconfirmed").Says("TLS files")
			return
		}
		s.ensure(servers[0], servers.Targets()...).Joins()
		consultest.WantOnePool(t, servers...)
		wantOneRaft(t, servers)
	})
}

// Each half seems to have had a leader, and only its servers can tell otherwise.
func TestASplitWhoseHalvesHaveEachMetAnOrphan(t *testing.T) {
	atEach(t, []reach{full}, func(t *testing.T, s site) {
		servers := newHalves(t, s)
		orphans := slices.Concat(newOrphans(t, 1, s.cfg), newOrphans(t, 1, s.cfg))
		for i, server := range servers {
			orphans[i/2].Join(server)
			consultest.Eventually(t, func() error {
				if gossipStat(t, server, "event_time") == "1" {
					return errors.New("the orphan has not raised its event clock")
				}
				return nil
			})
		}
		s.ensure(servers[0], servers.Targets()...).Joins()
		consultest.WantOnePool(t, slices.Concat(servers, orphans)...)
		wantOneRaft(t, servers)
	})
}

func TestAReadReplicaIsNotOneOfTheExpectedServers(t *testing.T) {
	t.Parallel()
	s := newSite(t, full)
	voters := newServers(t, 2, 2, s.cfg)
	replica := newServers(t, 1, 2, s.with(func(c *config) { c.Extra = "non_voting_server = true" }))[0]
	voters[0].Join(replica)

	s.ensure(voters[0], voters.Targets()...).Joins()
	voters[0].WaitLeader()
}
