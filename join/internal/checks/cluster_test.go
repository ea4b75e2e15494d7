package checks

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// server makes the alive server sN at 10.0.0.N, changed by each edit.
func server(n int, edits ...func(*cluster.Member)) cluster.Member {
	m := cluster.Member{
		Name: fmt.Sprint("s", n), ID: fmt.Sprint("id", n), Datacenter: "dc1", Status: cluster.StatusAlive,
		Role: report.RoleServer, Expect: 3,
		Addr: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(n)}), 8301),
	}
	for _, edit := range edits {
		edit(&m)
	}
	return m
}

func dead(m *cluster.Member)      { m.Status = cluster.StatusFailed }
func client(m *cluster.Member)    { m.Role, m.Expect = report.RoleClient, 0 }
func replica(m *cluster.Member)   { m.ReadReplica = true }
func bootstrap(m *cluster.Member) { m.Bootstrap, m.Expect = true, 0 }

func expect(n int) func(*cluster.Member) { return func(m *cluster.Member) { m.Expect = n } }

// raft has no leader for 0.
func raft(leader int, peers ...int) *cluster.Raft {
	var r cluster.Raft
	if leader > 0 {
		r.Leader = cluster.RPCAddr(new(server(leader)))
	}
	for _, n := range peers {
		r.Peers = append(r.Peers, cluster.RPCAddr(new(server(n))))
	}
	return &r
}

func says(n int, r *cluster.Raft) cluster.ServerAnswer {
	return cluster.ServerAnswer{Server: server(n), Outcome: cluster.RPCAnswered, Raft: *r}
}

func fails(n int, outcome cluster.RPCOutcome, cause string) cluster.ServerAnswer {
	return cluster.ServerAnswer{Server: server(n), Outcome: outcome, Cause: cause}
}

// want takes the findings as "code:severity", and words that they must hold.
func want(t *testing.T, r Result, findings string, words ...string) {
	t.Helper()
	var got []string
	for _, f := range r.GravestFirst() {
		got = append(got, fmt.Sprintf("%s:%s", f.Code, f.Severity))
		if f.Subject == "" || f.Message == "" || f.Fix == "" {
			t.Errorf("%+v is not whole", f)
		}
	}
	if strings.Join(got, " ") != findings {
		t.Errorf("got %+v, want %q", r.Findings, findings)
	}
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(r), word) {
			t.Errorf("want %q in %v", word, r)
		}
	}
}

func TestCluster(t *testing.T) {
	type members = []cluster.Member
	type answers = []cluster.ServerAnswer
	three, led, leaderless := members{server(1), server(2), server(3)}, raft(1, 1, 2, 3), raft(0, 1, 2, 3)
	const refused = "connection refused"
	for name, c := range map[string]struct {
		pool           Cluster
		findings, word string
	}{
		"two logs": {
			Cluster{Members: three, Answers: answers{says(1, raft(1, 1, 2)), says(3, raft(3, 3, 9))}},
			"split_brain:error", "2 Raft clusters",
		},
		"healthy": {Cluster{Members: three, Answers: answers{says(1, led), says(2, led), says(3, led)}},
			"", "raft passed the leader is s1 (10.0.0.1:8300), with 3 peers"},
		"a deposed leader": {Cluster{Members: three, Answers: answers{says(1, led), says(2, raft(2, 1, 2, 3))}},
			"", ""},
		"nobody asked": {Cluster{Members: three}, "", "raft skipped"},
		"one server's word": {Cluster{Members: three, Status: led,
			Answers: answers{fails(1, cluster.RPCOpen, "no certificate")}}, "", "raft skipped"},
		"hidden members":            {Cluster{Partial: true, Status: led}, "", "servers skipped"},
		"hidden members, no leader": {Cluster{Partial: true, Status: leaderless}, "no_leader:error", ""},
		"clients only": {Cluster{Members: members{server(1, dead), server(4, client), server(5, client)}},
			"no_servers:error", "s1 (10.0.0.1:8301) has failed"},
		"a replica does not count": {Cluster{Members: members{server(1), server(2), server(3, replica)}, EventClock: 1,
			Status: raft(0)}, "awaiting_servers:error", "2 of 3"},
		"one new server answers": {Cluster{Members: three[:2], EventClock: 5, Status: raft(0)}, "no_leader:error", ""},
		"expects differ": {Cluster{Members: members{server(1), server(2, expect(2))}, EventClock: 1,
			Status: raft(0)}, "bootstrap_conflict:error", "s1 has 3, s2 has 2"},
		"nobody bootstraps": {Cluster{Members: members{server(1, expect(0))}, Status: raft(0)},
			"bootstrap_conflict:error", ""},
		"quorum lost": {Cluster{Members: members{server(1), server(2, dead), server(4)},
			Answers: answers{says(4, raft(0)), says(1, leaderless)}}, "quorum_lost:error",
			"missing: s2 (10.0.0.2:8300), 10.0.0.3:8300"},
		"an election": {Cluster{Members: three, Status: leaderless}, "no_leader:error", "3 of 3"},
		"two leaders share a server": {Cluster{Members: three,
			Answers: answers{says(3, raft(1, 1, 3)), says(1, raft(1, 1, 3)), says(2, raft(2, 2, 3))}}, "split_brain:error",
			"2 Raft clusters"},
		"two bootstraps, unasked": {Cluster{Members: members{server(1, bootstrap), server(2, bootstrap)},
			Status: raft(1, 1)}, "split_brain:error", "is set on s1, s2"},
		"two bootstraps, one log": {Cluster{Members: members{server(1, bootstrap), server(2, bootstrap)},
			Status: raft(1, 1, 2)}, "", ""},
		"another is no peer": {Cluster{Members: three, Status: raft(1, 1, 2), Agent: "s1"},
			"server_not_in_raft:warning", "s3"},
		"this one is no peer": {Cluster{Members: three, Answers: answers{says(1, raft(1, 1, 2))}, Status: raft(0),
			Agent: "s3"}, "server_not_in_raft:error", ""},
		"this one hears no leader": {Cluster{Members: three, Answers: answers{says(1, led)}, Status: leaderless,
			Agent: "s3"}, "no_leader:error", "does not hear"},
		"one closed port": {Cluster{Members: three,
			Answers: answers{says(1, led), fails(2, cluster.RPCUnreachable, refused)}}, "rpc_unreachable:warning", ""},
		"a server without its leader": {
			Cluster{Members: three, Answers: answers{fails(1, cluster.RPCUnreachable, refused), says(2, led)}, Agent: "s2"},
			"rpc_unreachable:error", "",
		},
		"two of three, after a cleanup": {
			Cluster{Members: three[:2], Status: raft(1, 1, 2)}, "no_redundancy:warning", "bootstrap_expect is 3",
		},
		"three of five": {
			Cluster{Members: members{server(1, expect(5)), server(2), server(3)}, Status: led}, "", "",
		},
		"a follower names a leader that denies it": {
			Cluster{Members: three, Answers: answers{says(1, leaderless), says(2, led)}}, "no_leader:error", "",
		},
		"a server is overloaded": {
			Cluster{Members: three, Status: led, StatusFailure: cluster.CallFailure{
				Cause: cluster.CallHitOtherLimit, Words: "503 try again later",
			}}, "rate_limited:error", "request_limits",
		},
		"closed ports hide the election": {
			Cluster{Members: three, Answers: answers{says(1, leaderless), fails(2, cluster.RPCUnreachable, refused),
				fails(3, cluster.RPCUnreachable, refused)}},
			"rpc_unreachable:error", "s2 (10.0.0.2:8300), s3 (10.0.0.3:8300)",
		},
		"only the agent sees TLS fail": {Cluster{Members: three, StatusFailure: cluster.CallFailure{
			Cause: cluster.CallHadBadCertificate, Words: "x509: certificate signed by unknown authority",
		}}, "rpc_tls:error", "ca_file to the CA that signed"},
		"a shared ID": {Cluster{Members: members{server(1),
			server(4, client, func(m *cluster.Member) { m.ID = "id1" })}}, "node_id_conflict:error",
			"s1 (10.0.0.1:8301) and s4"},
		"a renamed host": {Cluster{Members: members{server(1),
			server(4, client, dead, func(m *cluster.Member) { m.ID = "id1" })}}, "", ""},
		"a shared name": {Cluster{Members: members{server(1),
			server(4, client, func(m *cluster.Member) { m.Name = "S1" })}}, "name_conflict:error", ""},
	} {
		t.Run(name, func(t *testing.T) { want(t, c.pool.Check(), c.findings, c.word) })
	}
}

func TestFederation(t *testing.T) {
	closed := []cluster.ServerAnswer{fails(1, cluster.RPCUnreachable, "connection refused")}
	want(t, otherDatacenters{list: []datacenter{{name: "dc2", answers: closed}}}.result(), "rpc_unreachable:error")
	want(t, otherDatacenters{list: []datacenter{{name: "dc2", answers: append(closed, says(2, raft(0)))}}}.result(),
		"rpc_unreachable:warning")
	want(t, otherDatacenters{list: []datacenter{{name: "dc2", answers: closed, served: true}}}.result(), "", "skipped",
		"mesh gateways")
}

func TestALeaderThatHasSteppedDownSinceItsReadIsStillNamed(t *testing.T) {
	c := Cluster{Members: []cluster.Member{server(1)}, Status: raft(1, 1)}
	c.Answers = []cluster.ServerAnswer{says(1, raft(0, 1))}
	want(t, c.CheckCommit(Commit{}), "", "the leader s1 (10.0.0.1:8300) answered")
}
