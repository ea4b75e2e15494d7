package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestAgentsNodeIDIsAliveUnderAnotherName(t *testing.T) {
	cluster := consultest.NewCluster(t, 1, config{})
	original := cluster.NewClient(config{Name: "original"})
	clone := consultest.New(t, config{Name: "clone", NodeID: original.NodeID()})
	target := cluster[0].Target()

	ensure(t, clone, "--timeout", "3s", target).exits(78, "node_id_conflict").triedFor(3 * time.Second).says("original")
	wantJoins(t, clone, 0)

	// Consul itself refuses the ID until it forgets the dead node, 30 s later.
	running := start(t, "ensure", clone, "--timeout", "110s", "--backoff-max", "1s", target)
	original.Kill()
	t.Parallel() // only now, so that the long wait starts before every other test
	finish(t, running).joins()
	wantOnePool(t, cluster[0], clone)
}

func TestAgentsNameIsAliveAtAnotherAddress(t *testing.T) {
	cluster := consultest.NewCluster(t, 1, config{})
	original := cluster.NewClient(config{Name: "web"})
	namesake := consultest.New(t, config{Name: "web"})
	target := cluster[0].Target()

	check(t, namesake, target).exits(78, "name_conflict")
	ensure(t, namesake, "--timeout", "3s", target).exits(78, "name_conflict").triedFor(3 * time.Second).says(original.IP().String())
	wantJoins(t, namesake, 0)

	running := start(t, "ensure", namesake, "--backoff-max", "500ms", target)
	original.Kill()
	t.Parallel() // only now, as above
	// The name stays reserved for 30 s, in which the agent joins again every 2 s at most.
	got := finish(t, running).joins()
	wantJoinsAtMost(t, namesake, 1+int(got.result.Elapsed/(2*time.Second)))
	cluster[0].WaitStatus("web", consultest.Alive)
	namesake.WaitLeader()
}

func TestAgentsGossipShutDownOverADuplicateName(t *testing.T) {
	t.Parallel()
	server, original := newPair(t, config{})
	namesake, target := consultest.New(t, config{Name: original.Name()}), newClient(t)
	namesake.Join(server)
	waitCount(t, "lost name conflicts", func() int { return strings.Count(namesake.Log(), "minority in name conflict") }, 1)

	ensure(t, namesake, target.Target()).exits(69, "agent_left").says("restart")
	wantOnePool(t, target)
}
