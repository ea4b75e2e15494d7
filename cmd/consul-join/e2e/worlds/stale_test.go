package worlds

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// In these tests gossip is behind the times: it lists as alive a server that is dead or frozen.

func TestTheOnlyServerIsReplacedAtOnce(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 1)
		client := s.client("client", a, noProbes)
		a[0].Kill()
		targets := []string{client.Target(), a[0].Target()}

		s.preflight(s.stopped("a1", expecting(1)), targets...).finds(0)
		s.preflight(s.stopped("renamed", expecting(1), atIPOf(a[0])), targets...).finds(0)

		s.t.Log("under a new name and at a new IP, nothing shows that the old server is not just restarting")
		s.preflight(s.stopped("other", expecting(1)), targets...).finds(78, "error would_merge")
	})
}

func TestEveryServerStartsAtOnceWithoutItsRaftLog(t *testing.T) {
	inWorld(t, func(s *site) {
		a := s.cluster("a", 3)
		client := s.client("client", a, noProbes)
		s.cutPower(a...)
		for _, server := range a {
			s.must(os.RemoveAll(filepath.Join(server.DataDir(), "raft")))
			s.launch("run", server, a.Targets()...).wantStarted()
		}
		s.mark("wiped", a)
		s.wantWhole(a, client)
	})
}

func TestAServerIsRenamedAndStartsAtOnce(t *testing.T) {
	inWorld(t, func(s *site) {
		noProbes(&s.cfg)
		a := s.cluster("a", 3)
		for i, move := range []bool{false, true} {
			s.cutPower(a[i])
			s.must(a[i].Reconfigure(func(c *config) { c.Name = fmt.Sprint("renamed", i) }))
			if move {
				a[i].Move()
			}
			s.preflight(a[i], a.Targets()...).finds(0)
		}
	})
}

func TestTheSecondClustersServerIsFrozenForAWhile(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		theirs, client := s.client("theirs", b, noProbes), s.stopped("client")
		s.pointAt(client, a[0].Target(), theirs.Target())
		b[0].Freeze()
		run := s.launch("run", client)
		time.Sleep(4 * time.Second)
		b[0].Thaw()
		run.wantRefused("split_brain")
	})
}
