package worlds

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

// vetAlone runs preflight with no program to start, which must leave the snapshot as it is.
func (s *site) vetAlone(a *agent, args ...string) answer {
	s.t.Helper()
	before := s.read(a.SnapshotPath())
	got := s.preflight(a, args...)
	if after := s.read(a.SnapshotPath()); after != before {
		s.t.Errorf("the snapshot went from\n%s\nto\n%s", before, after)
	}
	return got
}

// wantKeptDown wants each way of starting the agent to refuse, and to leave the snapshot as it is.
func (s *site) wantKeptDown(a *agent, texts ...string) {
	s.t.Helper()
	before := s.read(a.SnapshotPath())
	s.launch("preflight", a).wantRefused(texts...)
	s.launch("run", a).wantRefused(texts...)
	if after := s.read(a.SnapshotPath()); after != before {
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
		s.must(os.Remove(client.SnapshotPath()))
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

func TestTheStrangerInTheSnapshotHasTheSameNames(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("consul", 2)
		client := s.client("client", a)
		s.cutPower(a[0], a[1], client)
		namesake := s.started("consul1", expecting(1), atIPOf(a[1]))
		theirs := s.client("theirs", cluster{namesake})
		a[1].Move()

		s.vetAlone(client, a.Targets()...).finds(0).vets(1, 3)
		s.launch("run", client, a.Targets()...).wantStarted()
		s.launch("run", a[0], a.Targets()...).wantStarted()
		consultest.WantOnePool(s.t, a[0], client)
		consultest.WantOnePool(s.t, namesake, theirs)
	})
}

func TestAServerAlsoHasTheReusedIPOnTheWANAndInRaft(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 2)
		s.cutPower(a...)
		b := s.found("b", s.started("b1", expecting(1), atIPOf(a[1])))
		// Written here, since nothing makes Serf flush this one.
		wan := filepath.Join(a[0].DataDir(), "serf", "remote.snapshot")
		s.write(wan, fmt.Sprintf("alive: a1.dc1 %s\nalive: a2.dc1 %s\n", a[0].WANAddr(), a[1].WANAddr()))

		run := s.launch("run", a[0], a[0].Target()).wantStarted()
		run.WaitOutput("not joined")
		s.wantLine(run.Stderr(), "start a2", a[1].RPCAddr().String(), "Raft log")
		if pool := b[0].WANMembers(); len(pool) > 1 {
			s.t.Errorf("the stranger's WAN pool has %v", pool)
		}
	})
}

func TestAHealthyClientRestartsWhileMostOfItsTargetsAreStale(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 2)
		client, targets := s.client("client", a), slices.Concat(a.Targets(), b.Targets())
		s.check(client, targets...).is(0, "joined")
		s.cutPower(client)
		// Serf passes over a line that the power cut has left without its end.
		s.write(client.SnapshotPath(), s.read(client.SnapshotPath())+"alive: b1 "+b[0].LANAddr().String())
		s.vetAlone(client).finds(0).vets(1, 1)
		s.launch("run", client, targets...).wantStarted()
		s.wantWhole(a, client)
		s.wantWhole(b)
	})
}

func TestAClientHasLeftItsCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		free, sticky := s.client("free", a), s.client("sticky", a, withHCL("rejoin_after_leave = true"))
		orphan, theirs := s.client("orphan", a), s.client("theirs", b)
		s.waitSaved(free, sticky)
		free.Stop()
		sticky.Stop()
		s.pointAt(sticky, b.Targets()...)
		s.startIfClear(sticky, s.vetAlone(sticky).finds(78, "error would_merge"))
		s.vetAlone(free, b.Targets()...).finds(0).vets(1, 1)

		s.t.Log("a restart of its service frees a client that is cut off, and its old server may not follow")
		s.waitSaved(a[0], orphan)
		outlive([]*agent{orphan}, a...)
		s.refused("unconfirmed", orphan, b.Targets()...)
		orphan.Stop()
		orphan.Start()
		s.joins(orphan, b.Targets()...)
		s.wantKeptDown(a[0], "orphan")
		free.Start()
		s.joins(free, b.Targets()...)
		s.wantWhole(b, theirs, free, orphan)
	})
}
