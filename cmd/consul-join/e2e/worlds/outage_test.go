package worlds

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestOneServerIsBackAndAnothersIPIsAStrangers(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 3)
		s.cutPower(a...)
		b := s.found("b", s.started("b1", expecting(2), atIPOf(a[1])), s.started("b2", expecting(2)))
		a[0].ForgetMembers() // or Consul itself would join the stranger
		a[0].Start()
		targets := a.Targets()

		s.refused("would_merge", a[0], targets...)
		s.doctor(a[0], targets...).finds(1, "error split_brain")
		// From outside, a1 may be a server that b has removed.
		s.survey(a[0], targets...).finds(1, "error split_brain").showsPools(2).sparesData()

		client := s.started("client")
		s.refused("split_brain", client, targets...).sparesData()
		s.doctor(client, targets...).finds(1, "error split_brain").sparesData()
		client.Wipe()
		written := filepath.Join(client.ConfigDir(), "join.hcl")
		s.startIfClear(client, s.preflight(client, append([]string{"--write", written}, targets...)...).
			finds(78, "error split_brain").sparesData())
		if _, err := os.Stat(written); err == nil {
			s.t.Fatalf("both were saved:\n%s", s.read(written))
		}
		s.wantWhole(b)
	})
}

func TestAClusterIsBackAtNewIPsAndHasYetToMeet(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 3)
		s.cutPower(a...)
		for _, server := range a {
			server.Move()
		}
		consultest.Boot(s.t, a[:2]...)
		targets := a.Targets()
		s.preflight(a[2], targets...).finds(0).sparesData()
		a[2].Start()

		s.preflight(s.stopped("client"), targets...).finds(0).vets(3, 3).sparesData()
		s.doctor(a[0], targets...).finds(1, "error not_met").says("ensure").sparesData()
		s.survey(a[0], targets...).finds(1, "error not_met").says("ensure").sparesData()
		s.joins(a[0], targets...)
		s.ensure(a[1], targets...).is(0, "joined")
		s.ensure(a[2], targets...).is(0, "joined")
		s.wantWhole(a)
	})
}

func TestAServerRestartsAloneUnderMutualTLS(t *testing.T) {
	restart := func(s *site) (alone *agent, b cluster, targets []string) {
		s.cfg.CA = consultest.NewCA()
		a, b := s.cluster("a", 2), s.cluster("b", 2)
		s.cutPower(a...)
		a[0].Start()
		return a[0], b, slices.Concat(a.Targets(), b.Targets())
	}
	t.Parallel()
	t.Run("without key or certificate", func(t *testing.T) {
		inWorld(t, func(s *site) {
			s.cfg.HideKey, s.cfg.HideTLS = true, true
			alone, b, targets := restart(s)
			s.doctor(alone, targets...).finds(1, "warning unconfirmed").sparesData()
			s.refused("unconfirmed", alone, targets...).says("key").sparesData()
			s.refused("unconfirmed", alone, "--follow", "any", b[0].Target())
			s.wantWhole(b)
		})
	})
	t.Run("with both to be found", func(t *testing.T) {
		inWorld(t, func(s *site) {
			alone, b, targets := restart(s)
			s.refused("would_merge", alone, targets...)
			s.doctor(alone, targets...).finds(1, "error split_brain")
			alone.Kill()
			s.pointAt(alone, targets...)
			s.startIfClear(alone, s.preflight(alone).finds(78, "error would_merge"))
			s.wantWhole(b)
		})
	})
}
