package worlds

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/dnstest"
)

func TestAServerHasLostItsNodeIDAndKeptItsLog(t *testing.T) {
	t.Parallel()
	t.Run("in raft.db", func(t *testing.T) {
		inWorld(t, loseNodeID)
	})
	t.Run("in raft/wal", func(t *testing.T) {
		consultest.NeedVersion(t, 1, 15)
		inWorld(t, func(s *site) {
			s.cfg.Extra += `raft_logstore { backend = "wal" }` + "\n"
			loseNodeID(s)
		})
	})
}

func loseNodeID(s *site) {
	a, b := s.cluster("a", 2), s.cluster("b", 2)
	server := a[0]
	server.ForgetMembers() // so that its log is the only evidence
	s.preflight(server, a.Targets()...).finds(0)
	s.preflight(server, b.Targets()...).finds(78, "error would_merge")

	s.must(os.Remove(filepath.Join(server.DataDir(), "node-id")))
	s.preflight(server, a.Targets()...).finds(0)
	a[1].Kill()
	s.pointAt(server, b.Targets()...)
	s.startIfClear(server, s.preflight(server).finds(78, "error would_merge"))
	if s.t.Failed() {
		return
	}

	s.pointAt(server, a.Targets()...)
	server.Start()
	s.refused("would_merge", server, b.Targets()...)
	s.doctor(server, b.Targets()...).finds(1, "error would_merge")
	s.wantWhole(b)
}

func TestAWrittenFileThatIsLeftAloneIsVetted(t *testing.T) {
	inWorld(t, func(s *site) {
		a1, b1, client := s.stopped("a1", expecting(1)), s.stopped("b1", expecting(1)), s.stopped("client")
		dns, written := dnstest.New(s.t), filepath.Join(client.ConfigDir(), "join.hcl")
		save := []string{"--write", written, "--dns-server", dns.Addr().String(), serversName}
		dns.SetAddrs(serversName, a1.IP(), b1.IP())
		s.preflight(client, save...).finds(0) // nothing is up, so both are saved for Consul to retry
		saved := s.read(written)

		dns.SetFault(dnstest.FaultServFail)
		a1.Start()
		a := s.found("a", a1)
		s.preflight(client, save...).finds(0).vets(1, 2)
		b1.Start()
		b := s.found("b", b1)
		s.preflight(client).finds(78, "error split_brain")
		s.startIfClear(client, s.preflight(client, save...).finds(78, "error split_brain"))
		if s.t.Failed() || s.read(written) != saved {
			s.t.Fatalf("the file has:\n%s", s.read(written))
		}
		s.launch("preflight", client).wantRefused("split_brain")

		s.t.Log("what is about to be replaced stops nothing")
		dns.SetFault(dnstest.FaultNone)
		dns.SetAddrs(serversName, a1.IP())
		s.startIfClear(client, s.preflight(client, save...).finds(0).vets(1, 1))
		s.wantWhole(a, client)
		s.wantWhole(b)
	})
}
