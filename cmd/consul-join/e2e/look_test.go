package e2e

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

// serfState is the agent's member list with its Lamport clocks.
func serfState(t *testing.T, a *agent) (members string, clocks [3]string) {
	t.Helper()
	self, err := a.API().Agent().Self()
	if err != nil {
		t.Fatal(err)
	}
	stats, _ := self["Stats"]["serf_lan"].(map[string]any)
	for i, name := range []string{"member_time", "event_time", "query_time"} {
		if clocks[i], _ = stats[name].(string); clocks[i] == "" {
			t.Fatalf("no %s in %v", name, stats)
		}
	}
	return fmt.Sprint(a.Members()), clocks
}

func TestTwoHundredLooksLeaveNoTrace(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"plain": "", "encrypted": consultest.NewGossipKey()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := newServer(t, config{GossipKey: key}), consultest.New(t, config{GossipKey: key})
			// A new leader announces itself, which moves the event clock once.
			putData(t, server, "settled")
			doors := newCrowd(25, func() *netfault.Server { return newBalancer(t, 0, server) })
			members, clocks := serfState(t, server)
			logged := len(server.Log())

			for range 200 / len(doors) {
				explain(t, client, with(doors.targets(), "--timeout", "30s")...).exits(1, "join_needed")
			}
			if looks := doors.sum((*netfault.Server).DataConns); looks < 200 {
				t.Fatalf("only %d looks", looks)
			}
			if membersNow, clocksNow := serfState(t, server); membersNow != members || clocksNow != clocks {
				t.Errorf("%s with clocks %v became %s with %v", members, clocks, membersNow, clocksNow)
			}
			for line := range strings.Lines(server.Log()[logged:]) {
				if strings.Contains(line, "[WARN]") || strings.Contains(line, "[ERROR]") {
					t.Fatalf("the target logged: %s", line)
				}
			}
		})
	}
}

func TestTargetIsNoGossipPeer(t *testing.T) {
	t.Parallel()
	for name, mock := range map[string]func(testing.TB, netip.AddrPort) *netfault.Server{
		"garbage":         netfault.Garbage,
		"a huge length":   netfault.HugeLength,
		"a byte a second": netfault.Trickle,
		"silence":         netfault.Stall,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, member := newPair(t, config{})
			hostile := mock(t, consultest.NewAddr(t))

			ensure(t, member, hostile.Addr().String()).exits(78, "unconfirmed", "not_gossip_port").atOnce().finds(hostile.Addr(), "refused")
			wantJoins(t, member, 0)
			if hostile.DataConns() == 0 {
				t.Error("the mock was never spoken to")
			}

			newcomer := newClient(t)
			ensure(t, newcomer, hostile.Addr().String(), server.Target()).joins().atOnce()
			wantJoins(t, newcomer, 1)
		})
	}
}
