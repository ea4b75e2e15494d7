package worlds

import (
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

const serversName = "consul.example.test"

func TestAnOrphansTargetNowLeadsToALivingStranger(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b, dns := s.cluster("a", 2), s.cluster("b", 2), dnstest.New(s.t)
		orphan, theirs := s.client("orphan", a), s.client("theirs", b)
		name := []string{"--dns-server", dns.Addr().String(), serversName}
		dns.SetAddrs(serversName, a.IPs()...)
		w := clitest.Watch(s.t, append([]string{"--http-addr", orphan.URL()}, name...)...)
		w.WaitReason("joined")

		s.waitSaved(a...)
		outlive([]*agent{orphan}, a...)
		dns.SetAddrs(serversName, b.IPs()...)
		w.WaitRounds(3)
		s.refused("unconfirmed", orphan, name...).says("--follow any").sparesData()
		s.doctor(orphan, name...).finds(1, "warning unconfirmed").sparesData()

		consultest.Boot(s.t, a...)
		a[0].WaitStatus("orphan", consultest.Alive)
		if !s.t.Failed() {
			s.wantWhole(a, orphan)
			w.WaitReason("would_merge")
			s.wantWhole(b, theirs)
		}
	})
}

func TestABrandNewClientReachedTheNewServersFirst(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b, fresh := s.cluster("a", 1), s.cluster("b", 1), s.cluster("new", 1)
		first, second, ofB := s.client("first", a), s.client("second", a), s.client("of-b", b)
		early, target := s.client("early", fresh), fresh[0].Target()
		follow := []string{"--follow", "any", target}

		s.t.Log("--follow any permits nothing else")
		s.refused("would_merge", a[0], follow...)
		s.refused("would_merge", first, follow...)
		b[0].Freeze()
		ofB.WaitStatus("b1", consultest.Failed)
		s.refused("servers_paused", ofB, follow...)
		s.check(ofB, "--follow", "all", target).result.WantCode(64).WantOutput("replacement", "any")

		s.t.Log("as a variable")
		b[0].Kill()
		s.refused("unconfirmed", ofB, target).says("--follow any")
		s.env = []string{"CONSUL_JOIN_FOLLOW=any"}
		s.joins(ofB, target)
		s.env = nil

		s.t.Log("as a flag")
		outlive([]*agent{first, second}, a...)
		s.refused("unconfirmed", first, target)
		s.joins(first, follow...)

		s.t.Log("that takes along the clients that it knows")
		s.wantWhole(fresh, early, ofB, first, second)
	})
}
