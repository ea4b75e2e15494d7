package rule

import (
	"net/netip"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

func TestALeaderAndAMatchEndTheRound(t *testing.T) {
	portGiven := func(s *scene) { s.Addresses[0].PortGiven = true }
	checkRule(t, []ruleCase{
		{"a Raft peer needs no member list", working().targets(9, 1).and(unlisted), "joined"},
		{"a port is checked against the list", working().targets(1).and(portGiven).and(unlisted), "read members"},
		{"a client is a match", agent(client(7), server(1), client(8)).led(1).targets(9, 8), "joined"},
		{"another port of a member's IP is none", working().targets(1).and(portGiven).and(func(s *scene) {
			s.Addresses[0].AddrPort = netip.AddrPortFrom(ip(1), 9301)
		}), "look 1"},
		{"an alias is a match", working().targets(9, 10).shows(9, server(1), client(7)), "joined"},
		{"so is one that has yet to hear of the agent", working().targets(9).shows(9, server(1)), "joined"},
		{"a join waits for what may be an alias", working().targets(8, 9).showsNew(8, client(8)), "look 9"},
		{"a remembered alias needs no look", working().targets(9).and(func(s *scene) { s.Memory.aliases[s.at(9)] = time.Time{} }), "joined"},
		{"the agent's own IP is no peer", agent(server(7)).led(7).targets(7, 9), "look 9"},
		{"a leader found by Raft, with no gossip", agent(server(7)).led(1, 7).targets(1).shows(1, server(1)).says(1, 1, 7),
			"join 1"},
		{"the address just joined is looked at first", working().targets(8, 9).and(func(s *scene) { s.Joins[s.at(9)] = JoinResult{} }), "look 9"},
		{"time runs out before a join is ruled out", agent(client(7), server(1)).targets(1, 9).and(func(s *scene) { s.OutOfTime = true }), "not_joined"},
		{"without a leader a match is not enough", agent(client(7), server(1)).targets(1, 9), "look 9"},
	})
}

func TestWhatAPoolShowsSortsItsAddress(t *testing.T) {
	moved := with(client(7), func(m *cluster.Member) { m.Addr, m.ID = gossipAt(8), "other" })
	checkRule(t, []ruleCase{
		{"a cluster", lone().targets(1).shows(1, server(1)), "join 1"},
		{"a cluster that remembers a restarted agent", lone().targets(1).shows(1, server(1), client(7)), "join 1"},
		{"this agent alone", lone().targets(9).shows(9, client(7)), "not_joined"},
		{"the WAN", lone().targets(1).shows(1, wanServer(1, "dc1")), "wrong_pool for good"},
		{"another datacenter", lone().targets(1).shows(1, with(server(1), func(m *cluster.Member) { m.Datacenter = "dc2" })), "wrong_datacenter for good"},
		{"another product", lone().targets(1).shows(1, cluster.Member{Name: "x", Status: cluster.StatusAlive}), "not_gossip_port for good"},
		{"the name elsewhere", lone().targets(1).shows(1, server(1), moved), "name_conflict"},
		{"the name in another case", lone().targets(1).shows(1, server(1), with(moved, func(m *cluster.Member) { m.Name = "N7" })), "name_conflict"},
		{"the name, failed", lone().targets(1).shows(1, server(1), failed(moved)), "join 1"},
		{"the node ID", lone().targets(1).shows(1, server(1), with(client(8), func(m *cluster.Member) { m.ID = "id7" })), "node_id_conflict"},
		{"a conflict bars the unreadable too", lone().targets(1, 2).shows(1, server(1), moved).sees(2, stalled), "name_conflict"},
		{"the gravest refusal is reported", working().targets(8, 9).shows(8, cluster.Member{Name: "x",
			Status: cluster.StatusAlive}).shows(9, server(9)).says(9, 9), "would_merge for good"},
		{"a LAN server that is named as on the WAN", lone().targets(1).showsNew(1, with(server(1), func(m *cluster.Member) { m.Name, m.WANPort = "n1.dc1", 0 })), "join 1"},
		{"a key that is known to differ", lone().targets(1).sees(1, otherKey).and(func(s *scene) { s.HasAgentsKeys = true }), "wrong_gossip_key for good"},
		{"a key that may not be the agent's", lone().targets(1).sees(1, otherKey), "join 1"},
		{"a refusal beside a dead address is retried", lone().targets(1, 2).shows(1, wanServer(1, "dc1")).sees(2, closed), "wrong_pool"},
	})
}

func TestFailedServersAreLookedAtBeforeTheirReplacements(t *testing.T) {
	orphan := func() *scene { return agent(client(7), failed(server(1))).targets(9).shows(9, server(9)) }
	bystander := func(s *scene) { s.Memory.listedBeside[s.at(9)] = true }
	checkRule(t, []ruleCase{
		{"not yet seen", orphan(), "look 1"},
		{"dead", orphan().sees(1, closed), "join 9"},
		{"gone", orphan().sees(1, silent), "join 9"},
		{"its address reused", orphan().shows(1, with(server(1), func(m *cluster.Member) { m.ID = "new" }), server(9)), "join 9"},
		{"paused", orphan().sees(1, stalled), "servers_paused"},
		{"back", orphan().shows(1, server(1)), "servers_paused"},
		{"silent, and the other cluster was listed all along", orphan().sees(1, silent).and(bystander), "servers_paused"},
		{"dead, and the other cluster was listed all along", orphan().sees(1, closed).and(bystander), "join 9"},
		{"paused, but a merge is allowed", orphan().sees(1, stalled).and(allowMerge), "join 9"},
	})
}

func TestAnAddressThatCannotBeRead(t *testing.T) {
	joinedBefore := func(s *scene) { s.Memory.enteredUnread[s.at(9)] = true }
	checkRule(t, []ruleCase{
		{"from a lone agent", lone().targets(9).sees(9, locked), "join 9"},
		{"from a working cluster", working().targets(9).sees(9, locked), "unconfirmed for good"},
		{"with --require server", working().targets(9).and(require(policy.RequireServer)).and(unlisted), "joined"},
		{"once joined through it", working().targets(9).sees(9, locked).and(joinedBefore), "joined"},
		{"at a failed peer's, with a leader", agent(client(7), server(1), failed(server(2))).led(1, 2).targets(1,
			2).sees(2, locked).and(require(policy.RequireAll)), "require_unmet"},
		{"on the other pool's port", lone().targets(9).sees(9, locked).and(func(s *scene) { s.OtherPorts = []uint16{8301} }), "wrong_pool for good"},
	})
}

func TestWhichAddressIsJoinedFirst(t *testing.T) {
	quiet := func(s *scene) { s.Silence = silenceBeforeBlindJoin }
	slowTarget := func(s *scene) { s.Resolving, s.Waited = 1, LookupPatience }
	checkRule(t, []ruleCase{
		{"a client takes the first answer", lone().targets(1, 2).shows(2, server(2), server(1)), "join 2"},
		{"a stall is never joined", lone().targets(2).sees(2, stalled), "not_joined"},
		{"not even with --allow-merge", lone().targets(2).sees(2, stalled).and(allowMerge), "not_joined"},
		{"but not a stall", lone().targets(1, 2).sees(2, stalled), "look 1"},
		{"a new server waits for every look", agent(server(7)).targets(1, 2).shows(2, server(2)), "look 1"},
		{"and for a slow target", agent(server(7)).targets(2).shows(2, server(2)).and(slowTarget), "wait"},
		{"then takes the most servers", agent(server(7)).targets(2, 1).shows(2, server(2)).shows(1, server(1),
			server(3)).says(1).says(2).says(3), "join 1"},
		{"a client does not bring new servers together early", agent(client(7), server(2)).targets(1, 2, 3).shows(3, server(3)), "look 1"},
		{"each address once a round", lone().targets(1).shows(1, server(1)).
			and(func(s *scene) {
				s.Joins[s.at(1)] = JoinResult{Failure: &report.Error{Reason: report.CodeJoinFailed}}
			}), "not_joined"},
		{"a stale address never", lone().targets(1).shows(1, server(1)).and(func(s *scene) { s.Addresses[0].Stale = true }), "unresolved"},
		{"a silent one after 15 s", lone().targets(1).sees(1, silent).and(quiet), "join 1"},
		{"but not from a working cluster", working().targets(9).sees(9, silent).and(quiet), "not_joined"},
		{"a slow target holds up no retry", lone().targets(1).sees(1, closed).and(slowTarget).and(func(s *scene) { s.WillRetry = true }), "not_joined"},
		{"but the only target is waited for", lone().and(slowTarget).and(func(s *scene) { s.WillRetry, s.Incomplete = true, 1 }), "wait"},
		{"but is heard before --allow-alone", lone().targets(7).and(allowAlone).and(slowTarget), "wait"},
	})
}

func TestWhenNothingIsLeftToJoin(t *testing.T) {
	checkRule(t, []ruleCase{
		{"a member, without a leader", agent(client(7), client(8)).targets(8), "joined"},
		{"a failed member, with a leader", agent(client(7), server(1), failed(client(8))).led(1).targets(8).sees(8, closed), "joined"},
		{"a failed member, without one", agent(client(7), failed(server(1))).targets(1).sees(1, closed), "not_joined"},
		{"self, with a leader", agent(server(7)).led(7).targets(7), "joined"},
		{"self, with another server", agent(server(7), server(1)).targets(7), "joined"},
		{"self, through a load balancer, with a leader", agent(server(7)).led(7).targets(9).shows(9, server(7)), "joined"},
		{"self, alone", agent(server(7)).targets(7, 1).sees(1, closed), "not_joined"},
		{"self, alone, allowed", agent(server(7)).targets(7, 1).sees(1, closed).and(allowAlone), "alone_allowed"},
		{"alone, allowed, but no target", lone().targets(1).sees(1, closed).and(allowAlone), "not_joined"},
		{"self and a refusal", agent(server(7)).led(7).targets(7, 9).shows(9, server(9)).says(9, 9), "would_merge for good"},
		{"a stale list", working().targets(9).sees(9, closed), "not_joined"},
		{"an agent that has left", agent(with(client(7), func(m *cluster.Member) { m.Status = cluster.StatusLeft })).targets(1), "agent_left"},
	})
}

func TestSelfIsEveryLocalAddressOfAnAgentThatListensOnAll(t *testing.T) {
	s := lone()
	s.Self.LAN.Bind = netip.MustParseAddrPort("0.0.0.0:8301")
	for _, c := range []struct {
		addr  string
		local []netip.Addr
		want  bool
	}{
		{"127.0.1.1:8301", nil, true},
		{"127.0.1.1:9301", nil, false},
		{"192.0.2.8:8301", []netip.Addr{ip(7), ip(8)}, true},
		{"192.0.2.8:8301", []netip.Addr{ip(8)}, false}, // the agent is on another host
	} {
		s.LocalIPs = c.local
		if got := s.isSelf(netip.MustParseAddrPort(c.addr)); got != c.want {
			t.Errorf("isSelf(%s) on a host with %v = %v", c.addr, c.local, got)
		}
	}
}

func TestRequirements(t *testing.T) {
	checkRule(t, []ruleCase{
		{"all, met", working().targets(1, 2, 7).and(require(policy.RequireAll)), "joined"},
		{"all takes no short cut", working().targets(1, 9).and(require(policy.RequireAll)), "look 9"},
		{"all, one down", working().targets(1, 9).sees(9, closed).and(require(policy.RequireAll)), "require_unmet"},
		{"all, one unresolved",
			working().targets(1).and(require(policy.RequireAll)).and(func(s *scene) { s.Incomplete = 1 }), "require_unmet"},
		{"a dead peer is not alive", agent(client(7), server(1), failed(server(2))).led(1, 2).targets(1, 2).sees(2, closed).and(require(2)), "require_unmet"},
		{"a count, with self", working().targets(1, 7, 9).and(require(2)), "joined"},
		{"server: no target need resolve", working().and(require(policy.RequireServer)).and(unlisted), "joined"},
		{"server: nor without a leader", agent(client(7), server(1)).and(require(policy.RequireServer)), "joined"},
		{"server: nor in a cluster of one", agent(server(7)).led(7).and(require(policy.RequireServer)), "joined"},
		{"server: but a lone agent needs one", lone().and(require(policy.RequireServer)), "unresolved"},
		{"server: the agent itself is none",
			agent(server(7)).led(7).targets(9).sees(9, closed).and(require(policy.RequireServer)), "not_joined"},
	})
}

func TestTheWAN(t *testing.T) {
	dc2, dc3 := wanServer(2, "dc2"), wanServer(3, "dc3")
	checkRule(t, []ruleCase{
		{"a client", lone().targets(2).and(func(s *scene) { s.Pool = cluster.WAN }), "wan_unavailable for good"},
		{"its own datacenter is self", wanAgent(wanServer(1, "dc1")).targets(1), "not_joined"},
		{"a way into its own datacenter is no alias", wanAgent(wanServer(1, "dc1")).targets(9).shows(9, wanServer(1, "dc1"), wanServer(7, "dc1")), "not_joined"},
		{"another datacenter", wanAgent(dc2).targets(2), "joined"},
		{"an island", wanAgent(dc2).targets(2, 3).shows(3, dc3), "join 3"},
		{"a LAN", wanAgent().targets(2).shows(2, server(2)), "wrong_pool for good"},
		{"the hub that others joined", wanAgent(dc2).targets(7), "joined"},
	})
}

func TestACLs(t *testing.T) {
	checkRule(t, []ruleCase{
		{"no token, and a peer", working().targets(1).and(noToken), "joined"},
		{"no token, and no peer", working().targets(9).and(noToken), "access_denied"},
		{"no token, and no leader", lone().targets(1).and(noToken), "access_denied"},
		{"no token, and a sole peer that may be self", agent(server(7)).led(7).targets(7).and(noToken).
			and(func(s *scene) { s.LocalIPs = []netip.Addr{ip(7)} }), "access_denied"},
		{"a token revoked after a look", lone().targets(1).shows(1, server(1)).and(noToken), "access_denied"},
		{"a filtered list matches peers on any port", working().targets(1).and(ownNodeOnly).and(func(s *scene) { s.Addresses[0].PortGiven = true }), "joined"},
		{"a filtered list hides that the servers failed", agent(client(7), failed(server(1))).targets(1).shows(1, server(1), client(7)).and(ownNodeOnly), "join 1"},
		{"and so does a late status API", agent(client(7), failed(server(1))).targets(1).shows(1, server(1), client(7)).and(ownNodeOnly).and(statusLate), "unsure"},
		{"failed members are no company", agent(server(7), failed(server(1))).targets(1).shows(1, client(1), server(7)).and(ownNodeOnly).and(neverLed), "join 1"},
		{"a filtered list proves no absence", working().targets(9).and(ownNodeOnly), "members_filtered"},
	})
}
