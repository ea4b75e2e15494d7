package rule

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// A scene is an observation written as a few lines. Nodes are named by the
// last byte of their IP: the agent is node 7.
type scene struct {
	Facts
	Pace
	// asksCluster is set where the case is about the cluster's view, which is otherwise taken as known.
	asksCluster bool
}

func ip(n int) netip.Addr           { return netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}) }
func gossipAt(n int) netip.AddrPort { return netip.AddrPortFrom(ip(n), 8301) }

func client(n int) cluster.Member {
	return cluster.Member{Name: fmt.Sprint("n", n), ID: fmt.Sprint("id", n), Datacenter: "dc1", Addr: gossipAt(n),
		Status: cluster.StatusAlive, Role: report.RoleClient}
}

func server(n int) cluster.Member {
	return with(client(n), func(m *cluster.Member) {
		m.Role, m.Expect, m.RPCPort, m.WANPort = report.RoleServer, 3, 8300, 8302
	})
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
	s.Asked, s.MayJoin, s.SinceJoin = map[netip.AddrPort]cluster.ServerAnswer{}, true, time.Hour
	s.Self = &cluster.Self{Member: self, LAN: cluster.Gossip{Advertise: self.Addr, Bind: self.Addr, Members: len(others) + 1, EventClock: 2}}
	for _, m := range others {
		if m.Status == cluster.StatusFailed {
			s.Self.LAN.Failed++
		}
	}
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
	s.Record(cluster.Look{Addr: s.at(n), Members: members, EventClock: 2})
	return s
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
	closed   = &Seen{Outcome: cluster.LookUnreached, Failure: &report.Error{Reason: report.CodeConnectionRefused}}
	silent   = &Seen{Outcome: cluster.LookUnreached, Failure: &report.Error{Reason: report.CodeNoAnswer}}
	stalled  = &Seen{Outcome: cluster.LookStalled, Failure: &report.Error{Reason: report.CodeUnconfirmed}}
	otherKey = &Seen{Outcome: cluster.LookOtherKey, Failure: &report.Error{Reason: report.CodeWrongGossipKey}}
	locked   = &Seen{Outcome: cluster.LookKeyless}
)

func allowAlone(s *scene) { s.AllowAlone = true }
func allowMerge(s *scene) { s.AllowMerge = true }
func unlisted(s *scene)   { s.Members = nil }
func statusLate(s *scene) { s.RaftErr = errors.New("late") }
func noToken(s *scene)    { s.Self, s.Members = nil, NewMemberList(nil, nil, cluster.LAN) }
func ownNodeOnly(s *scene) {
	s.Members = NewMemberList([]cluster.Member{s.Self.Member}, s.Self, cluster.LAN)
}
func require(r policy.Requirement) func(*scene) { return func(s *scene) { s.Require = r } }

func (s *scene) decides() string {
	if !s.asksCluster && s.Self != nil {
		s.Memory.confirmation = confirmation{situation: s.situation(), catalog: CatalogAnswer{Outcome: CatalogDenied}, at: time.Unix(1, 0)}
	}
	d := Decide(&s.Facts, s.Pace)
	switch d.Step {
	case ReadMembers:
		return "read members"
	case ReadCatalog:
		return "read the catalog"
	case ConfirmAgain:
		return "ask again"
	case AskServers:
		words := []string{"ask"}
		for _, server := range d.Ask {
			words = append(words, fmt.Sprint(server.Addr.Addr().As4()[3]))
		}
		return strings.Join(words, " ")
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
	if d.Listing.Membership == Listed && s.asksCluster {
		return string(d.Verdict.Reason) + ", confirmed"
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

func lone() *scene    { return agent(client(7)).and(neverLed) }
func working() *scene { return agent(client(7), server(1), server(2)).led(1, 2) }
