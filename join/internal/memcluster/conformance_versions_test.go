package memcluster_test

import (
	"fmt"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/report"
)

// The agents in memory are like Consul 1.7. These are the steps at which 1.16
// differs, and each version must give its own answer.

// byVersion compares whether the answer is right for the agent's version.
func (s *stage) byVersion(label, step string, repeatable bool, older, newer string, ask func() string) {
	s.expect(step, repeatable, func() any {
		self, err := s.agent(label).Self(s.t.Context())
		if err != nil {
			return outcome(err)
		}
		var major, minor int
		_, _ = fmt.Sscanf(self.Build, "%d.%d", &major, &minor) // those in memory have no version
		want := older
		if major > 1 || minor >= 16 {
			want = newer
		}
		got := ask()
		if got == want {
			return "as its version should"
		}
		return fmt.Sprintf("Consul %q gave %q, want %q", self.Build, got, want)
	})
}

// joinRPCPort: an older server resets the connection, as a proxy with nothing
// behind it does. To a newer one, gossip's first byte opens a gRPC stream.
func (s *stage) joinRPCPort(label, target string) {
	s.byVersion(label, label+" joins "+target, false, string(report.CodeJoinFailed),
		string(report.CodeNotGossipPort), func() string {
			return s.tryJoin(label, cluster.LAN, target, time.Minute)
		})
}

// explainRPCPort: for the same cause, a look at an older server is reset. A newer one
// passes for an unreadable pool, so only the join of a new agent shows what it is.
func (s *stage) explainRPCPort(label, target string) {
	const older, newer = "unreachable dial_failed", "joinable "
	s.byVersion(label, "explain on "+label+" of "+target, true, older, newer, func() string {
		joiner, err := round.New(s.t.Context(), s.joinConfig(label, []string{s.target(target).String()}))
		if err != nil {
			return outcome(err)
		}
		a := joiner.Explain(s.t.Context()).Targets[0].Addresses[0]
		return fmt.Sprint(a.State, " ", a.Reason)
	})
}

// catalogByRecoveryToken: a newer server honours its own recovery token from any
// agent, and here they all have the same.
func (s *stage) catalogByRecoveryToken(label string) {
	s.byVersion(label, "the catalog, by the recovery token", true, string(report.CodeAccessDenied), "alive",
		func() string {
			node, err := s.agent(label).CatalogNode(s.t.Context(), s.names[label])
			if node.Alive {
				return "alive"
			}
			return outcome(err)
		})
}
