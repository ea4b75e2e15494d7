package worlds

import (
	"net/netip"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestLANServersAreNamedAsOnTheWAN(t *testing.T) {
	inWorld(t, func(s *site) {
		noWAN := withHCL("ports { serf_wan = -1 }")
		a := s.found("a", s.started("a1.dc1", expecting(2), noWAN), s.started("a2.dc1", expecting(2), noWAN))
		client := s.stopped("client")
		s.survey(client, a.Targets()...).finds(0).showsPools(1)
		s.preflight(client, a.Targets()...).finds(0).vets(2, 2)
		client.Start()
		s.joins(client, a.Targets()...)
		client.WaitRegistered()
		s.doctor(client, a.Targets()...).finds(0)
		s.wantWhole(a, client)
	})
}

func TestACloneHasJoinedByItself(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		original := s.client("web", a)
		clone := s.stopped("web", func(c *config) { c.NodeID, c.RetryJoin = original.NodeID(), a.Targets() })
		s.preflight(clone).finds(78, "error name_conflict")

		clone.Start()
		clone.WaitLogged("minority in name conflict resolution")
		s.refused("name_conflict", clone, a.Targets()...)
		s.doctor(clone).finds(1, "error name_conflict").says(original.IP().String())
		s.check(original, a.Targets()...).is(0, "joined")
		s.wantWhole(a, original)
	})
}

func TestTheHostMayBindAnyAddress(t *testing.T) {
	inWorld(t, func(s *site) {
		host := netns.NewHost(s.t)
		host.Run("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_nonlocal_bind")
		at := func(ip netip.Addr) func(*config) { return func(c *config) { c.IP = ip } }
		a := s.found("a", s.started("a1", expecting(1), at(host.Neighbour())))
		b := s.found("b", s.started("b1", expecting(1), at(host.Neighbour())))
		client := s.stopped("client", at(host.IP), withHCL(`bind_addr = "0.0.0.0"`))
		s.under = host.Enter

		s.preflight(client, a[0].Target(), b[0].Target()).finds(78, "error split_brain")
		s.preflight(client, a[0].Target()).finds(0).vets(1, 1)
		s.launch("run", client, client.Target(), a[0].Target()).wantStarted()
		client.WaitRegistered()
		consultest.WantOnePool(s.t, a[0], client)
		s.check(client, a[0].Target()).is(0, "joined")
		s.refused("would_merge", client, b[0].Target())
		s.doctor(client, a[0].Target()).finds(0)
	})
}
