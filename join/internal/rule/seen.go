package rule

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Seen is what a look at one address showed. It is a digest, so that many
// looks at a large pool stay small.
type Seen struct {
	Outcome cluster.LookOutcome
	Failure *cluster.Error
	limit   time.Duration // that the read had

	Alive           int
	WAN             bool
	NotConsul       bool
	otherSubpool    bool              // of Consul Enterprise
	OtherDatacenter string            // of an alive member that is not in the agent's
	Host            *cluster.Member   // the alive member at the address itself
	OwnEntry        *cluster.Member   // under the agent's name, in any state
	idTwin          *cluster.Member   // alive with the agent's node ID, under another name
	Servers         []*cluster.Member // alive, apart from the agent's own entry
	clients         []*cluster.Member // some of the alive ones
	deadServers     []*cluster.Member // gossip keeps them for half a minute
	eventClock      uint64
}

// clientsKept is enough to tell whether the agent knows a pool that has no servers.
const clientsKept = 16

// Readable reports whether the pool was read.
func (s *Seen) Readable() bool { return s.Outcome == cluster.LookRead }

// IsNew reports whether the pool has never had a leader, as far as its event clock shows.
func (s *Seen) IsNew() bool { return s.eventClock == 1 }

// hasOutlivedAServer reports whether the pool is short of its bootstrap_expect
// through a loss that left it a quorum. The half of a new cluster has had none.
func (s *Seen) hasOutlivedAServer() bool {
	return len(s.deadServers) > 0 && slices.ContainsFunc(s.Servers, func(m *cluster.Member) bool { return m.Expect > 0 && 2*len(s.Servers) > m.Expect })
}

// mayHaveFoundedRaft reports whether the pool had enough servers for a Raft
// before some died. The rest then hold a log, even if they never elected a leader.
func (s *Seen) mayHaveFoundedRaft() bool {
	return len(s.deadServers) > 0 && canElect(slices.Concat(s.Servers, s.deadServers))
}

func (s *Seen) wantsKey() bool {
	return s.Outcome == cluster.LookKeyless || s.Outcome == cluster.LookOtherKey
}

// Digest keeps what the rule needs from a look.
func Digest(look cluster.Look, self *cluster.Self, pool cluster.Pool) *Seen {
	s := &Seen{Outcome: look.Outcome, Failure: look.Failure, limit: look.Limit, eventClock: look.EventClock}
	if !s.Readable() {
		return s
	}
	ownName := self.NameIn(pool)
	var wanLike, consul int
	for i := range look.Members {
		m := &look.Members[i]
		// Consul compares node names without regard to case.
		isOwn := strings.EqualFold(m.Name, ownName)
		if isOwn && (s.OwnEntry == nil || m.Alive() && m.Name != ownName) {
			s.OwnEntry = detach(m)
		}
		if !m.Alive() {
			if m.IsServer() {
				s.deadServers = append(s.deadServers, detach(m))
			}
			continue
		}

		s.Alive++
		if m.Role != cluster.RoleUnknown {
			consul++
		}
		if m.IsServer() && m.WANPort == 0 && strings.HasSuffix(m.Name, "."+m.Datacenter) {
			wanLike++
		}
		if m.Datacenter != self.Datacenter && s.OtherDatacenter == "" {
			s.OtherDatacenter = m.Datacenter
		}
		if m.Addr == look.Addr {
			s.Host = detach(m)
		}
		switch {
		case isOwn:
		case m.ID != "" && m.ID == self.ID:
			s.idTwin = detach(m)
		case m.IsServer():
			s.Servers = append(s.Servers, detach(m))
		case len(s.clients) < clientsKept:
			s.clients = append(s.clients, detach(m))
		}
	}
	// By majority, because an earlier wrong join may have polluted the pool.
	s.WAN = 2*wanLike > s.Alive && (pool == cluster.WAN || !s.isLANAfterAll(look.Addr, self))
	s.NotConsul = consul == 0
	if s.otherSubpool = pool == cluster.LAN && self.InOtherSubpool(look.Members); s.otherSubpool {
		s.OwnEntry, s.idTwin, s.clients = nil, nil, nil
	}
	return s
}

// isLANAfterAll sees through servers that are named as on the WAN, NAME.DATACENTER,
// and have no WAN port. Only a LAN pool has leaders, or the agent's own LAN port.
func (s *Seen) isLANAfterAll(addr netip.AddrPort, self *cluster.Self) bool {
	port := addr.Port()
	if s.Host == nil && len(s.Servers) > 0 {
		port = s.Servers[0].Addr.Port() // behind a load balancer
	}
	onWANPort := port == cluster.UsualPort(cluster.WAN) || port == self.WAN.Advertise.Port()
	return s.OtherDatacenter == "" && (port == self.LAN.Advertise.Port() || s.eventClock > 1 && !onWANPort)
}

// detach copies a member, so that the list around it can be freed.
func detach(m *cluster.Member) *cluster.Member {
	clone := *m
	return &clone
}

func (s *Seen) outranks(other *Seen) bool {
	if len(s.Servers) != len(other.Servers) {
		return len(s.Servers) > len(other.Servers)
	}
	return s.Alive > other.Alive
}

// hasServerAt reports whether an alive server of the pool gossips at addr.
func (s *Seen) hasServerAt(addr netip.AddrPort) bool {
	return slices.ContainsFunc(s.Servers, func(server *cluster.Member) bool { return server.Addr == addr })
}

// isRivalOf reports whether two pools have each had a leader, and have no server in common.
func (s *Seen) isRivalOf(other *Seen) bool {
	isCluster := func(s *Seen) bool { return len(s.Servers) > 0 && s.eventClock > 1 }
	return isCluster(s) && isCluster(other) && !slices.ContainsFunc(s.Servers, func(m *cluster.Member) bool { return other.hasServerAt(m.Addr) })
}
