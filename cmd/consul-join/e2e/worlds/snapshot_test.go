package worlds

import (
	"os"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// vetAlone runs preflight with no program to start, which must leave the snapshot as it is.
func (s *site) vetAlone(a *agent, args ...string) answer {
	s.t.Helper()
	before := s.read(snapshot(a))
	got := s.preflight(a, args...)
	if after := s.read(snapshot(a)); after != before {
		s.t.Errorf("the snapshot went from\n%s\nto\n%s", before, after)
	}
	return got
}

// wantKeptDown wants each way of starting the agent to refuse, and to leave the snapshot as it is.
func (s *site) wantKeptDown(a *agent, texts ...string) {
	s.t.Helper()
	before := s.read(snapshot(a))
	s.launch("preflight", a).wantRefused(texts...)
	s.launch("run", a).wantRefused(texts...)
	if after := s.read(snapshot(a)); after != before {
		s.t.Errorf("the snapshot went from\n%s\nto\n%s", before, after)
	}
}

func TestAClientIsPointedElsewhereWhileItsSnapshotListsItsCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		client := s.client("client", a)
		s.refused("would_merge", client, b.Targets()...)
		s.cutPower(client)
		s.pointAt(client, b.Targets()...)
		s.startIfClear(client, s.vetAlone(client).finds(78, "error would_merge").says("force-leave", "snapshot"))
		if s.t.Failed() {
			return
		}
		s.wantKeptDown(client, "force-leave")

		s.t.Log("the fix works")
		a[0].WaitStatus("client", consultest.Failed)
		s.must(a[0].API().Agent().ForceLeave("client"))
		s.must(os.Remove(snapshot(client)))
		s.startIfClear(client, s.preflight(client).finds(0).vets(1, 1))
		s.wantWhole(a)
		s.wantWhole(b, client)
	})
}

func TestAMemberInTheSnapshotHasGoneOverToAnotherCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		client, mover := s.client("client", a), s.client("mover", a)
		client.WaitAlive(3)
		s.cutPower(a[0], client, mover)
		mover.ForgetMembers()
		mover.Start()
		mover.Join(b[0])

		for _, member := range []*agent{a[0], client} {
			s.pointAt(member, a.Targets()...)
		}
		s.vetAlone(a[0]).finds(78, "error would_merge").says("mover", "force-leave")
		s.wantKeptDown(a[0], "mover", "force-leave")
		a[0].ForgetMembers()
		a[0].Start()
		s.vetAlone(client).finds(78, "error would_merge").says("mover", "force-leave")
		s.wantKeptDown(client, "mover", "force-leave")
		s.wantWhole(b, mover)
	})
}

func TestTheSnapshotLeadsNowhereThatConsulWouldJoin(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		client, gone := s.client("client", a), cluster{s.client("x", a), s.client("y", a), s.client("z", a)}
		client.WaitAlive(5)
		s.cutPower(slices.Concat(a, gone, cluster{client})...)
		a[0].ForgetMembers()
		a[0].Start()
		otherKey := s.found("key", s.started("key1", expecting(1), atIPOf(gone[0]),
			func(c *config) { c.GossipKey = consultest.NewGossipKey() }))
		otherDC := s.found("dc", s.started("dc1", expecting(1), atIPOf(gone[1]),
			func(c *config) { c.Datacenter = "dc2" }))

		// Whoever comes up at the address where nothing answers has not been vetted.
		s.vetAlone(client).finds(0).vets(3, 4)
		s.launch("preflight", client).wantStarted()
		s.wantWhole(a, client)
		s.wantWhole(otherKey)
		s.wantWhole(otherDC)
	})
}

func TestAnIPInTheSnapshotIsAStrangers(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		byRun, byProgram, gone := s.client("by-run", a), s.client("by-program", a), s.client("gone", a)
		consultest.WantOnePool(s.t, a[0], byRun, byProgram, gone)
		s.cutPower(a[0], byRun, byProgram, gone)
		b := s.found("b", s.started("b1", expecting(1), atIPOf(gone)))

		// The first has nothing of its own cluster to compare with, the second has a log, the third has both up.
		for _, next := range []struct {
			command string
			agent   *agent
		}{{"run", byRun}, {"run", a[0]}, {"preflight", byProgram}} {
			s.pointAt(next.agent, a.Targets()...)
			s.vetAlone(next.agent).finds(78, "error would_merge").says("gone", "snapshot").sparesData()
			l := s.launch(next.command, next.agent).wantStarted()
			s.wantLine(l.Stderr(), "gone", "snapshot")
		}
		s.wantNoMerge()
		if !s.t.Failed() {
			s.wantWhole(a, byRun, byProgram)
			s.wantWhole(b)
		}
	})
}
