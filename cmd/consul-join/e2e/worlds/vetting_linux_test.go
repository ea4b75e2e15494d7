package worlds

import (
	"fmt"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
	"github.com/consul-join/consul-join/testutil/netns"
)

// slowly is an address that accepts a connection at once, and leads it to the agent after a delay.
func (s *site) slowly(delay time.Duration, a *agent) *netfault.Server {
	s.t.Helper()
	return netfault.Proxy(s.t, consultest.NewAddr(s.t), delay, a.LANAddr())
}

func TestSilentMembersInTheSnapshotHideNoSecondCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		for _, n := range []int64{100, 5000} {
			client := s.stopped(fmt.Sprint("client-", n))
			s.addSilentMembers(client, n)
			s.pointAt(client, a[0].Target(), b[0].Target())
			s.wantKeptDown(client, "split_brain")
		}
		s.wantWhole(a)
		s.wantWhole(b)
	})
}

func TestSilentMembersInTheSnapshotHideNoMemberThatHasMovedOn(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		mover := s.client("mover", b)
		a[0].ForgetMembers()
		s.addSilentMembers(a[0], 2500)
		s.addToSnapshot(a[0], fmt.Sprintf("alive: mover %s\n", mover.LANAddr()))
		s.addSilentMembers(a[0], 2500)
		s.launch("run", a[0], a.Targets()...).wantRefused("would_merge", "mover")

		s.t.Log("with fewer open files than members")
		s.under = []string{"sh", "-ec", `ulimit -n 1024; exec "$@"`, "sh"}
		s.launch("run", a[0], a.Targets()...).wantRefused("would_merge", "mover")
		s.wantWhole(b, mover)
	})
}

func TestSilentTargetsHideNoSecondCluster(t *testing.T) {
	inWorld(t, func(s *site) {
		at := func(ip netip.Addr) func(*config) { return func(c *config) { c.IP = ip } }
		// The silent addresses sort before the second cluster's.
		a := s.cluster("a", 1)
		b := s.found("b", s.started("b1", expecting(1), at(netip.MustParseAddr("127.255.255.1"))))
		client, targets := s.stopped("client"), []string{a[0].Target(), b[0].Target()}
		for _, ip := range s.silentIPs(100) {
			targets = append(targets, ip.String())
		}
		s.pointAt(client, targets...)
		s.launch("run", client).wantRefused("split_brain")
	})
}

func TestTheSecondClusterIsSlowToAnswer(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		var launches []launched
		for _, command := range []string{"run", "preflight"} {
			for _, delay := range []time.Duration{1500 * time.Millisecond, 8 * time.Second} {
				client := s.stopped(fmt.Sprint(command, "-", delay.Milliseconds()))
				s.pointAt(client, a[0].Target(), s.slowly(delay, b[0]).Addr().String())
				launches = append(launches, s.launch(command, client))
			}
		}
		for _, l := range launches {
			l.wantRefused("split_brain")
		}
		s.wantWhole(a)
		s.wantWhole(b)
	})
}

func TestAnAddressAcceptsAndStaysSilent(t *testing.T) {
	inWorld(t, func(s *site) {
		mute := func() string { return netfault.Stall(s.t, consultest.NewAddr(s.t)).Addr().String() }
		a, client, target, member := s.cluster("a", 1), s.stopped("client"), mute(), mute()
		s.pointAt(client, a[0].Target(), target)
		s.addToSnapshot(client, "alive: mute "+member+"\n")

		l := s.launch("preflight", client, "--timeout", "5s").wantStarted()
		s.wantLine(l.Stderr(), "warning", target)
		s.wantLine(l.Stderr(), "warning", member)
		s.wantWhole(a, client)
	})
}

func TestAFrozenMemberOfAPoolThatWasReadIsNotWaitedFor(t *testing.T) {
	inWorld(t, func(s *site) {
		noProbes(&s.cfg)
		a := s.cluster("a", 1)
		frozen, client := s.client("frozen", a), s.stopped("client")
		frozen.Freeze()
		s.pointAt(client, frozen.Target(), a[0].Target())

		// Waiting for it would take 30 s.
		if got := s.preflight(client).finds(0); got.result.Elapsed > 20*time.Second {
			s.t.Errorf("it waited: %s", got.result)
		}
	})
}

// The stop stands for a host that stalls: a paused virtual machine, or one that swaps.
func TestPreflightIsStoppedWhileItVets(t *testing.T) {
	inWorld(t, func(s *site) {
		a, b := s.cluster("a", 1), s.cluster("b", 1)
		var stopped []*clitest.Process
		for i, flags := range [][]string{nil, {"--timeout", "5s"}} {
			for _, stoppedInDial := range []bool{false, true} {
				first, second := s.slowly(0, a[0]), s.slowly(time.Second, b[0])
				client := s.stopped(fmt.Sprint("client-", i, "-", stoppedInDial))
				s.pointAt(client, first.Addr().String(), second.Addr().String())
				lift := func() {}
				if stoppedInDial {
					lift = netns.Drop(s.t, netns.OnTheWay, "ip daddr %s", second.Addr().Addr())
				}
				process := s.begin([]string{"preflight", "--json", "--config-dir", client.ConfigDir()}, flags)
				consultest.WaitCount(s.t, "connections", first.Conns, 1)
				process.Signal(syscall.SIGSTOP)
				lift()
				stopped = append(stopped, process)
			}
		}
		time.Sleep(6 * time.Second)
		for _, process := range stopped {
			process.Signal(syscall.SIGCONT)
			s.answerOf(process).finds(78, "error split_brain")
		}
	})
}
