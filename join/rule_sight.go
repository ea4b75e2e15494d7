package join

import (
	"net/netip"
	"strings"
)

// sight is what a look at one address showed.
type sight struct {
	dialErr *Error // it accepted no connection
	readErr *Error // it did, but its pool could not be read
	stalled bool   // the read ran out of time
	noKey   bool   // no read was tried, for want of the gossip key

	// The rest is a digest, so that many looks at a large pool stay small.
	alive           int
	wan             bool
	notConsul       bool
	otherDatacenter string    // of an alive member that is not in the agent's
	host            *Member   // the alive member at the address itself
	ownEntry        *Member   // under the agent's name, in any state
	idTwin          *Member   // alive with the agent's node ID, under another name
	servers         []*Member // alive, apart from the agent's own entry
	clients         []*Member // some of the alive ones
}

// clientsKept is enough to tell whether the agent knows a pool that has no servers.
const clientsKept = 16

func (s *sight) readable() bool   { return s.dialErr == nil && s.readErr == nil && !s.noKey }
func (s *sight) readFailed() bool { return s.readErr != nil }

// digest keeps what the rule needs from the member list that addr showed.
func digest(members []Member, addr netip.AddrPort, self *Self, pool Pool) *sight {
	s := &sight{}
	ownName := self.nameIn(pool)
	var wanLike, consul int
	for i := range members {
		m := &members[i]
		// Consul compares node names without regard to case.
		isOwn := strings.EqualFold(m.Name, ownName)
		if isOwn && (s.ownEntry == nil || m.alive() && m.Name != ownName) {
			s.ownEntry = detach(m)
		}
		if !m.alive() {
			continue
		}

		s.alive++
		if m.Role != RoleUnknown {
			consul++
		}
		if m.isServer() && m.WANPort == 0 && strings.HasSuffix(m.Name, "."+m.Datacenter) {
			wanLike++
		}
		if m.Datacenter != self.Datacenter && s.otherDatacenter == "" {
			s.otherDatacenter = m.Datacenter
		}
		if m.Addr == addr {
			s.host = detach(m)
		}
		switch {
		case isOwn:
		case m.ID != "" && m.ID == self.ID:
			s.idTwin = detach(m)
		case m.isServer():
			s.servers = append(s.servers, detach(m))
		case len(s.clients) < clientsKept:
			s.clients = append(s.clients, detach(m))
		}
	}
	// By majority, because an earlier wrong join may have polluted the pool.
	s.wan = 2*wanLike > s.alive
	s.notConsul = consul == 0
	return s
}

// detach copies a member, so that the list around it can be freed.
func detach(m *Member) *Member {
	clone := *m
	return &clone
}

func (s *sight) outranks(other *sight) bool {
	if len(s.servers) != len(other.servers) {
		return len(s.servers) > len(other.servers)
	}
	return s.alive > other.alive
}
