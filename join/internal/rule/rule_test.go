package rule

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// A scene is an observation written as a few lines. Nodes are named by the
// last byte of their IP: the agent is node 7.
type scene struct {
	Facts
	Pace
}

func ip(n int) netip.Addr           { return netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}) }
func gossipAt(n int) netip.AddrPort { return netip.AddrPortFrom(ip(n), 8301) }

func client(n int) cluster.Member {
	return cluster.Member{Name: fmt.Sprint("n", n), ID: fmt.Sprint("id", n), Datacenter: "dc1", Addr: gossipAt(n), Status: cluster.StatusAlive, Role: cluster.RoleClient}
}

func server(n int) cluster.Member {
	return with(client(n), func(m *cluster.Member) { m.Role, m.Expect, m.RPCPort, m.WANPort = cluster.RoleServer, 3, 8300, 8302 })
}

func wanServer(n int, datacenter string) cluster.Member {
	return with(server(n), func(m *cluster.Member) {
		m.Name, m.Datacenter, m.WANPort, m.Addr = m.Name+"."+datacenter, datacenter, 0, netip.AddrPortFrom(ip(n), 8302)
	})
}

func failed(m cluster.Member) cluster.Member {
	return with(m, func(m *cluster.Member) { m.Status = cluster.StatusFailed })
}

func with(m cluster.Member, change func(*cluster.Member)) cluster.Member {
	change(&m)
	return m
}

func agent(self cluster.Member, others ...cluster.Member) *scene {
	s := &scene{Facts: Facts{Memory: NewMemory(), Seen: map[netip.AddrPort]*Seen{}, Joins: map[netip.AddrPort]JoinResult{}, OtherPorts: []uint16{8302}}}
	s.MayJoin = true
	s.Self = &cluster.Self{Member: self, LAN: cluster.Gossip{Advertise: self.Addr, Bind: self.Addr, Members: len(others) + 1}}
	s.Members = NewMemberList(append([]cluster.Member{self}, others...), s.Self, cluster.LAN)
	if !self.IsServer() && len(s.Members.Servers) == 0 {
		s.RaftErr = cluster.ErrNoServers
	}
	return s
}

func wanAgent(others ...cluster.Member) *scene {
	s, own := agent(server(7)), wanServer(7, "dc1")
	s.Pool, s.OtherPorts = cluster.WAN, []uint16{8301}
	s.Self.WAN = cluster.Gossip{Advertise: own.Addr, Bind: own.Addr, Members: len(others) + 1}
	s.Members = NewMemberList(append([]cluster.Member{own}, others...), s.Self, cluster.WAN)
	return s
}

func (s *scene) at(n int) netip.AddrPort { return netip.AddrPortFrom(ip(n), cluster.UsualPort(s.Pool)) }

func (s *scene) peers(nodes ...int) *scene {
	for _, n := range nodes {
		s.Raft.Peers = append(s.Raft.Peers, netip.AddrPortFrom(ip(n), 8300))
	}
	return s
}

// led gives the side these Raft peers, and the first as its leader.
func (s *scene) led(nodes ...int) *scene {
	s.Raft.Leader = netip.AddrPortFrom(ip(nodes[0]), 8300)
	return s.peers(nodes...)
}

func (s *scene) targets(nodes ...int) *scene {
	for _, n := range nodes {
		s.Addresses = append(s.Addresses, cluster.Address{AddrPort: s.at(n)})
	}
	return s
}

func (s *scene) shows(n int, members ...cluster.Member) *scene {
	return s.sees(n, Digest(cluster.Look{Addr: s.at(n), Members: members}, s.Self, s.Pool))
}

func (s *scene) sees(n int, seen *Seen) *scene {
	s.Seen[s.at(n)] = seen
	return s
}

func (s *scene) and(change func(*scene)) *scene {
	change(s)
	return s
}

var (
	closed  = &Seen{Outcome: cluster.LookUnreached, Failure: &cluster.Failure{Reason: cluster.ReasonConnectionRefused}}
	silent  = &Seen{Outcome: cluster.LookUnreached, Failure: &cluster.Failure{Reason: cluster.ReasonNoAnswer}}
	stalled = &Seen{Outcome: cluster.LookStalled, Failure: &cluster.Failure{Reason: cluster.ReasonUnconfirmed}}
	locked  = &Seen{Outcome: cluster.LookKeyless}
)

func allowAlone(s *scene) { s.AllowAlone = true }
func allowMerge(s *scene) { s.AllowMerge = true }
func unlisted(s *scene)   { s.Members = nil }
func statusLate(s *scene) { s.RaftErr = errors.New("late") }
func noToken(s *scene)    { s.Self, s.Members = nil, NewMemberList(nil, nil, cluster.LAN) }
func ownNodeOnly(s *scene) {
	s.Members = NewMemberList([]cluster.Member{s.Self.Member}, s.Self, cluster.LAN)
}
func require(r cluster.Requirement) func(*scene) { return func(s *scene) { s.Require = r } }

func (s *scene) decides() string {
	d := Decide(&s.Facts, s.Pace)
	switch d.Step {
	case ReadMembers:
		return "read members"
	case Join:
		return fmt.Sprint("join ", d.Target.Addr().As4()[3])
	case Observe:
		words := []string{"look"}
		for _, addr := range d.Look {
			words = append(words, fmt.Sprint(addr.Addr().As4()[3]))
		}
		if len(d.Look) == 0 {
			return "wait"
		}
		return strings.Join(words, " ")
	default:
	}
	if d.Verdict.ForGood {
		return string(d.Verdict.Reason) + " for good"
	}
	return string(d.Verdict.Reason)
}

type ruleCase struct {
	situation string
	scene     *scene
	want      string
}

func checkRule(t *testing.T, cases []ruleCase) {
	t.Helper()
	for _, c := range cases {
		if got := c.scene.decides(); got != c.want {
			t.Errorf("%s: got %q, want %q", c.situation, got, c.want)
		}
	}
}

func lone() *scene    { return agent(client(7)) }
func working() *scene { return agent(client(7), server(1), server(2)).led(1, 2) }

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
		{"a remembered alias needs no look", working().targets(9).and(func(s *scene) { s.Memory.aliases[s.at(9)] = time.Time{} }), "joined"},
		{"the agent's own IP is no peer", agent(server(7)).led(7).targets(7, 9), "look 9"},
		{"a leader found by Raft, with no gossip", agent(server(7)).led(1, 7).targets(1).shows(1, server(1)), "join 1"},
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
		{"a refusal beside a dead address is retried", lone().targets(1, 2).shows(1, wanServer(1, "dc1")).sees(2, closed), "wrong_pool"},
	})
}

func TestAnEstablishedSideNeverMerges(t *testing.T) {
	electing := func() *scene { return agent(client(7), server(1), failed(server(2))).peers(1, 2) }
	stranger := with(server(2), func(m *cluster.Member) { m.Name, m.ID = "x", "idx" })
	checkRule(t, []ruleCase{
		{"with a leader", working().targets(9).shows(9, server(9)), "would_merge for good"},
		{"unless allowed", working().targets(9).shows(9, server(9)).and(allowMerge), "join 9"},
		{"in an election", electing().targets(9).shows(9, server(9)), "would_merge for good"},
		{"a sole peer before its election", agent(server(7)).peers(7).targets(9).shows(9, server(9)), "would_merge for good"},
		{"a restarted server, alone", agent(server(7)).peers(7, 1, 2).targets(9).shows(9, server(9)), "join 9"},
		{"its own server, restarted", electing().targets(2).shows(2, server(2)), "join 2"},
		{"a stranger at a dead peer's IP", electing().targets(2).shows(2, stranger), "would_merge for good"},
		{"strangers, one at the IP of a peer never met", agent(client(7), server(1)).peers(1, 2).targets(9).shows(9, server(9), server(8), stranger), "would_merge for good"},
		{"a pool of clients", working().targets(9).shows(9, client(9)), "join 9"},
		{"a late status API", agent(client(7), server(1)).and(statusLate).targets(9).shows(9, server(9)), "unsure"},
		{"a server's own late status", agent(server(7), client(8)).and(statusLate).targets(9).shows(9, server(9)), "unsure"},
		{"a server about to be a peer", agent(server(7), server(1), server(2)).targets(9).shows(9, server(9)), "unsure"},
		{"a server that just met servers of unknown standing", agent(server(7), with(server(1), func(m *cluster.Member) { m.Expect = 0 })).
			and(func(s *scene) { s.NewsSpreading = true }).targets(9).shows(9, server(9)), "unsure"},
		{"a refusal outlives the servers", lone().targets(9).shows(9, server(9)).
			and(func(s *scene) { s.Memory.merges[s.at(9)] = true }), "would_merge for good"},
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
		{"with --require server", working().targets(9).and(require(cluster.RequireServer)).and(unlisted), "joined"},
		{"once joined through it", working().targets(9).sees(9, locked).and(joinedBefore), "joined"},
		{"at a Raft peer's IP", agent(client(7), server(1)).peers(1, 2).targets(2).sees(2, locked), "join 2"},
		{"at a failed peer's, with a leader", agent(client(7), server(1), failed(server(2))).led(1, 2).targets(1, 2).sees(2, locked).and(require(cluster.RequireAll)), "require_unmet"},
		{"on the other pool's port", lone().targets(9).sees(9, locked).and(func(s *scene) { s.OtherPorts = []uint16{8301} }), "wrong_pool for good"},
	})
}

func TestWhichAddressIsJoinedFirst(t *testing.T) {
	quiet := func(s *scene) { s.Silence = silenceBeforeBlindJoin }
	slowTarget := func(s *scene) { s.Resolving, s.Waited = 1, LookupPatience }
	checkRule(t, []ruleCase{
		{"a client takes the first answer", lone().targets(1, 2).shows(2, server(2)), "join 2"},
		{"but not a stall", lone().targets(1, 2).sees(2, stalled), "look 1"},
		{"a new server waits for every look", agent(server(7)).targets(1, 2).shows(2, server(2)), "look 1"},
		{"and for a slow target", agent(server(7)).targets(2).shows(2, server(2)).and(slowTarget), "wait"},
		{"then takes the most servers", agent(server(7)).targets(2, 1).shows(2, server(2)).shows(1, server(1), server(3)), "join 1"},
		{"a client does not bring new servers together early", agent(client(7), server(2)).targets(1, 2, 3).shows(3, server(3)), "look 1"},
		{"each address once a round", lone().targets(1).shows(1, server(1)).
			and(func(s *scene) {
				s.Joins[s.at(1)] = JoinResult{Failure: &cluster.Failure{Reason: cluster.ReasonJoinFailed}}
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
		{"self and a refusal", agent(server(7)).led(7).targets(7, 9).shows(9, server(9)), "would_merge for good"},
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
		{"all, met", working().targets(1, 2, 7).and(require(cluster.RequireAll)), "joined"},
		{"all takes no short cut", working().targets(1, 9).and(require(cluster.RequireAll)), "look 9"},
		{"all, one down", working().targets(1, 9).sees(9, closed).and(require(cluster.RequireAll)), "require_unmet"},
		{"all, one unresolved", working().targets(1).and(require(cluster.RequireAll)).and(func(s *scene) { s.Incomplete = 1 }), "require_unmet"},
		{"a dead peer is not alive", agent(client(7), server(1), failed(server(2))).led(1, 2).targets(1, 2).sees(2, closed).and(require(2)), "require_unmet"},
		{"a count, with self", working().targets(1, 7, 9).and(require(2)), "joined"},
		{"server: the agent itself is none", agent(server(7)).led(7).targets(9).sees(9, closed).and(require(cluster.RequireServer)), "not_joined"},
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
		{"a filtered list proves no absence", working().targets(9).and(ownNodeOnly), "members_filtered"},
	})
}
