package worlds

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestANewClientsTargetsNameTwoClustersOfEqualSize(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 2), s.cluster("b", 2)
		targets := slices.Concat(a.Targets(), b.Targets())
		client := s.stopped("client")
		s.preflight(client, targets...).finds(78, "error split_brain")
		s.survey(client, targets...).finds(1, "error split_brain").showsPools(2)
		client.Start()
		s.check(client, targets...).is(78, "split_brain")
		s.doctor(client, targets...).finds(1, "error split_brain")

		once := []string{"--retry-max", "1"}
		one := s.begin(beside("ensure", client), once, targets)
		other := s.begin(beside("ensure", client), once, b.Targets(), a.Targets())
		s.answerOf(one).is(78, "split_brain")
		s.answerOf(other).is(78, "split_brain")
		consultest.WantJoins(s.t, client, 0)
		if s.t.Failed() {
			return
		}

		s.t.Log("without a tie, two runs at once choose alike")
		one = s.begin(beside("ensure", client), a.Targets()[:1], b.Targets())
		other = s.begin(beside("ensure", client), b.Targets(), a.Targets()[:1])
		s.answerOf(one).is(0, "joined")
		s.answerOf(other).is(0, "joined")
		s.wantWhole(a)
		s.wantWhole(b, client)
	})
}

func TestTheThirdNewServerAlsoNamesAWorkingCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		a, fresh := s.cluster("a", 1), s.servers("new", 3)
		fresh[0].Join(fresh[1])
		targets := slices.Concat(fresh.Targets(), a.Targets())
		fresh[2].Kill()
		s.preflight(fresh[2], targets...).finds(78, "error would_merge") // Consul would dial them all
		written := filepath.Join(s.t.TempDir(), "join.hcl")
		s.preflight(fresh[2], append([]string{"--write", written}, targets...)...).finds(0)
		if saved := s.read(written); !strings.Contains(saved, `["`+a[0].LANAddr().String()+`"]`) {
			s.t.Errorf("want the working cluster alone in:\n%s", saved)
		}
		fresh[2].Start()
		s.survey(fresh[2], targets...).finds(1).sparesData()
		s.doctor(fresh[2], targets...).finds(1).sparesData()

		s.joins(fresh[2], targets...)
		if pool := fresh[2].Members(); pool.Status("a1") != consultest.Alive {
			s.t.Fatalf("it is in the pool %v", pool)
		}
		s.ensure(fresh[0], targets...).is(0, "joined")
		s.wantWhole(slices.Concat(a, fresh))
	})
}

func TestConsulsOwnJoinsWouldBringASecondLogToAWorkingCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		fresh, a, gone := s.servers("new", 2), s.cluster("a", 1), s.cluster("gone", 1)
		orphan := s.client("orphan", gone)
		outlive([]*agent{orphan}, gone...)
		vet := func(next *agent, others ...string) answer {
			return s.preflight(next, append(others, a[0].Target())...)
		}
		client := s.stopped("client")

		vet(client, fresh[0].Target()).finds(0).vets(2, 2)
		vet(client, fresh.Targets()...).finds(78, "error would_merge")
		vet(s.stopped("second", expecting(2)), fresh[0].Target()).finds(78, "error would_merge")
		vet(s.stopped("spare", expecting(2))).finds(0).vets(1, 1)
		vet(s.stopped("founder", expecting(1))).finds(78, "error would_merge").says("bootstrap")
		vet(client, orphan.Target()).finds(0, "warning unconfirmed").vets(1, 2)
	})
}

func TestAStartIsHeldWhileServersWithoutALeaderMayYetJoinTheCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 2)
		lone, next := s.started("n1", expecting(2)), s.stopped("n2", expecting(2))
		looks := s.slowly(0, a[0])
		s.pointAt(next, lone.Target(), looks.Addr().String())
		s.preflight(next).finds(78, "error would_merge")

		held := s.launch("run", next)
		consultest.WaitCount(s.t, "looks", looks.DataConns, 4)
		if held.Exited() {
			s.t.Fatalf("run did not wait: %s", held.Stderr())
		}
		lone.Join(a[0])
		held.wantStarted()
		s.wantWhole(append(a, lone, next))
	})
}
