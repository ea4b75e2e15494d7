package memcluster_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/report"
)

// world is where a scenario plays. It knows each host by a label.
type world interface {
	add(label string, config memcluster.Config)
	// addr gives the address that stands for one of Consul's usual ports.
	addr(label string, port uint16) netip.AddrPort
	joinConfig(label string, targets []string) round.Config
	// addFaults makes the hosts "balancer", "stall" and "silence".
	addFaults(backend string)
	setToken(label string, token memcluster.Token, issuer string)
	crash(label string)
	restart(label string)
	// wipeRaft crashes a server, and deletes its raft directory.
	wipeRaft(label string)
	pause(label string)
	resume(label string)
	leave(label string)
	// markLeaving gives one agent stale news that a member has left.
	markLeaving(label, member string)
}

// stage asks a world questions, and words the answers so that two worlds compare.
type stage struct {
	world
	t   *testing.T
	acl bool
	// hurried is set for steps that are about a state which passes by itself.
	hurried bool
	labels  []string
	names   map[string]string
	// expect takes one answer. A repeatable question changes nothing.
	expect func(step string, repeatable bool, ask func() any)
}

func newStage(t *testing.T, w world, expect func(string, bool, func() any)) *stage {
	return &stage{world: w, t: t, names: map[string]string{}, expect: expect}
}

func (s *stage) start(label string, config memcluster.Config) {
	if config.Name == "" {
		config.Name = label
	}
	if config.NodeID == "" {
		config.NodeID = fmt.Sprintf("00000000-0000-0000-0000-%012d", len(s.labels)+1)
	}
	config.ACLs = s.acl
	s.labels, s.names[label] = append(s.labels, label), config.Name
	s.add(label, config)
}

func (s *stage) hurry(steps func()) {
	s.hurried = true
	steps()
	s.hurried = false
}

func (s *stage) addFaults(backend string) {
	s.labels = append(s.labels, "balancer", "stall", "silence")
	s.world.addFaults(backend)
}

// target turns "label" or "label:port" into an address.
func (s *stage) target(text string) netip.AddrPort {
	label, digits, _ := strings.Cut(text, ":")
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		port = memcluster.LANPort
	}
	return s.addr(label, uint16(port))
}

var addressPattern = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+:\d+`)

// words prints a value with labels and the usual ports in place of addresses.
func (s *stage) words(format string, args ...any) string {
	return addressPattern.ReplaceAllStringFunc(fmt.Sprintf(format, args...), func(text string) string {
		for _, label := range s.labels {
			for _, port := range []uint16{memcluster.LANPort, memcluster.WANPort, memcluster.RPCPort, 1} {
				if s.addr(label, port).String() == text {
					return fmt.Sprint(label, ":", port)
				}
			}
		}
		return text
	})
}

func (s *stage) member(m cluster.Member) string {
	rpc, wan := m.RPCPort, m.WANPort
	m.RPCPort, m.WANPort, m.Build = 0, 0, "" // the build differs between versions of Consul
	at := func(port uint16) string {
		if port == 0 {
			return "none"
		}
		return netip.AddrPortFrom(m.Addr.Addr(), port).String()
	}
	return s.words("%+v, RPC %s, WAN %s", m, at(rpc), at(wan))
}

func outcome(err error) string {
	if known, ok := errors.AsType[*report.Error](err); ok {
		return string(known.Reason)
	}
	return fmt.Sprint(err)
}

func (s *stage) agent(label string) cluster.Agent { return s.joinConfig(label, nil).Agent }

// observe compares all that agents say of themselves, their pools and Raft.
func (s *stage) observe(labels ...string) {
	for _, label := range labels {
		s.expect("the account of "+label, true, func() any {
			ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Second)
			defer cancel()
			agent := s.agent(label)
			return slices.Concat(s.self(ctx, agent), s.members(ctx, agent, cluster.LAN), s.members(ctx, agent, cluster.WAN),
				s.raft(ctx, agent))
		})
	}
}

func (s *stage) self(ctx context.Context, agent cluster.Agent) []string {
	self, err := agent.Self(ctx)
	if err != nil {
		return []string{"self: " + outcome(err)}
	}
	gossip := func(g cluster.Gossip) cluster.Gossip {
		// How often there was an election is chance, and see members on servers that left.
		g.EventClock, g.Failed, g.Left = min(g.EventClock, 2), g.Failed+g.Left, 0
		return g
	}
	lines := []string{"self: " + s.member(self.Member), s.words("lan: %+v", gossip(self.LAN)), s.words("wan: %+v", gossip(self.WAN)), fmt.Sprint("ACLs: ", self.ACLs)}
	for _, peer := range self.RaftPeers {
		lines = append(lines, s.words("own Raft peer: %s at %s, votes: %t", peer.ID, peer.Addr, peer.Voter))
	}
	slices.Sort(lines)
	return lines
}

// catalog compares what the catalog has under the agents' own names.
func (s *stage) catalog(labels ...string) {
	for _, label := range labels {
		s.expect("the catalog's view of "+label, true, func() any {
			agent := s.agent(label)
			node, err := agent.CatalogNode(s.t.Context(), s.names[label])
			at := netip.AddrPortFrom(node.IP, s.target(label).Port())
			return s.words("%s: found %t, as %s at %s, admitted %t, alive %t", outcome(err), node.Found, node.ID, at, node.Admitted, node.Alive)
		})
	}
}

func (s *stage) members(ctx context.Context, agent cluster.Agent, pool cluster.Pool) []string {
	members, err := agent.Members(ctx, pool)
	lines := []string{fmt.Sprint(pool, " list: ", outcome(err))}
	for _, m := range members {
		// A leader soon turns a failed server into one that left, if it can.
		if m.Role == report.RoleServer && m.Status == cluster.StatusLeft {
			m.Status = cluster.StatusFailed
		}
		lines = append(lines, fmt.Sprint(pool, " member: ", s.member(m)))
	}
	slices.Sort(lines)
	return lines
}

func (s *stage) raft(ctx context.Context, agent cluster.Agent) []string {
	raft, err := agent.Raft(ctx)
	// Which server wins an election is chance.
	lines := []string{fmt.Sprintf("raft: %s, led by a peer: %t", outcome(err), slices.Contains(raft.Peers, raft.Leader))}
	for _, peer := range raft.Peers {
		lines = append(lines, s.words("raft peer: %s", peer))
	}
	slices.Sort(lines)
	return lines
}

// explain compares what looks at the targets show, and what the rule makes of it.
func (s *stage) explain(label string, targets ...string) {
	var addresses []string
	for _, target := range targets {
		addr := s.target(target)
		if addr.Port() == s.target(label).Port() && !strings.Contains(target, ":") {
			addresses = append(addresses, addr.Addr().String())
		} else {
			addresses = append(addresses, addr.String())
		}
	}
	s.expect(fmt.Sprint("explain on ", label, " of ", targets), true, func() any {
		joiner, err := round.New(context.Background(), s.joinConfig(label, addresses))
		if err != nil {
			s.t.Fatal(err)
		}
		result := joiner.Explain(s.t.Context())
		lines := []string{fmt.Sprint(result.Reason, ", confirmed: ", result.Confirmed)}
		for _, target := range result.Targets {
			for _, a := range target.Addresses {
				lines = append(lines, s.words("%s: %s %s, member %q, seen %q", a.Address, a.State, a.Reason, a.Member, a.Seen))
			}
		}
		return lines
	})
}

// lookAcrossAPause reads a pool on a connection that its agent accepted while it was paused.
func (s *stage) lookAcrossAPause(label, target string) {
	s.expect(fmt.Sprint(label, " looks at ", target, " across a pause"), false, func() any {
		network := cmp.Or[observe.Network](s.joinConfig(label, nil).Network, observe.Host{})
		s.pause(target)
		link, err := network.Dial(s.t.Context(), netip.Addr{}, s.target(target))
		if err != nil {
			return outcome(err)
		}
		defer link.Close()
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
		defer cancel()
		var look cluster.Look
		cluster.Together(func() { look, err = link.Read(ctx, nil, false) }, func() {
			time.Sleep(300 * time.Millisecond)
			s.resume(target)
		})
		return fmt.Sprint(len(look.Members), " members, ", outcome(err))
	})
}

func (s *stage) join(label, target string) {
	s.askToJoin(label, cluster.LAN, target, time.Minute, false)
}
func (s *stage) joinWAN(label, target string) {
	s.askToJoin(label, cluster.WAN, target, time.Minute, false)
}

// eventuallyJoin is for a join that changes nothing, and whose answer changes with time.
func (s *stage) eventuallyJoin(label, target string) {
	s.askToJoin(label, cluster.LAN, target, time.Minute, true)
}

func (s *stage) askToJoin(label string, pool cluster.Pool, target string, patience time.Duration, repeatable bool) {
	s.expect(fmt.Sprintf("%s joins %s on the %s", label, target, pool), repeatable, func() any {
		return s.tryJoin(label, pool, target, patience)
	})
}

func (s *stage) tryJoin(label string, pool cluster.Pool, target string, patience time.Duration) string {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	return outcome(s.agent(label).Join(ctx, pool, s.target(target)))
}

// joinBriefly joins each target straight after the last, and gives each a second.
func (s *stage) joinBriefly(label string, targets ...string) {
	s.expect(fmt.Sprint(label, " briefly joins ", targets), false, func() any {
		var outcomes []string
		for _, target := range targets {
			outcomes = append(outcomes, s.tryJoin(label, cluster.LAN, target, time.Second))
		}
		return outcomes
	})
}
