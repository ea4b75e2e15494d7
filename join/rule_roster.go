package join

import (
	"net/netip"
	"slices"
)

// roster is the agent's member list, indexed for the rule's questions.
type roster struct {
	members []Member
	byIP    map[netip.Addr][]*Member
	own     *Member // the agent's entry, unless ACLs hide it
	// filtered is set when ACLs hide members: the list then proves
	// membership, but not its absence.
	filtered bool

	// On the WAN these three leave out the agent's own datacenter.
	others        int       // alive, apart from the agent
	servers       []*Member // alive, apart from the agent
	failedServers []*Member
}

// newRoster indexes a member list. self is nil where the agent denied it.
func newRoster(members []Member, self *Self, pool Pool) *roster {
	r := &roster{members: members, byIP: make(map[netip.Addr][]*Member, len(members))}
	var ownName string
	if self != nil {
		ownName = self.nameIn(pool)
	}
	for i := range members {
		m := &members[i]
		r.byIP[m.Addr.Addr()] = append(r.byIP[m.Addr.Addr()], m)
		switch {
		case m.Name == ownName:
			r.own = m
		case self != nil && pool == WAN && m.Datacenter == self.Datacenter:
		case m.alive():
			r.others++
			if m.isServer() {
				r.servers = append(r.servers, m)
			}
		case m.isServer() && m.Status == StatusFailed:
			r.failedServers = append(r.failedServers, m)
		}
	}
	r.filtered = r.own == nil || len(members) < self.gossip(pool).Members
	return r
}

// at finds the member that an address matches, other than the agent. It
// prefers an alive one, and then one on the same port.
func (r *roster) at(addr netip.AddrPort, portMatters bool) *Member {
	var best *Member
	for _, m := range r.byIP[addr.Addr()] {
		samePort := m.Addr.Port() == addr.Port()
		if m == r.own || portMatters && !samePort {
			continue
		}
		if best == nil || m.alive() && (!best.alive() || samePort) {
			best = m
		}
	}
	return best
}

func (r *roster) knowsAlive(seen *Member) bool {
	return slices.ContainsFunc(r.byIP[seen.Addr.Addr()], func(m *Member) bool {
		return m.alive() && m.Name == seen.Name && m.Addr == seen.Addr && m.ID == seen.ID
	})
}

// knowsAnotherAt reports whether the agent knows the node's address only as
// that of some other node.
func (r *roster) knowsAnotherAt(seen *Member) bool {
	other := false
	for _, m := range r.byIP[seen.Addr.Addr()] {
		if m.Name == seen.Name || m.ID == seen.ID {
			return false
		}
		other = other || m.Addr == seen.Addr
	}
	return other
}

// gained reports whether the list has an alive member that an earlier one lacked.
func (r *roster) gained(earlier *roster) bool {
	for i := range r.members {
		if m := &r.members[i]; m != r.own && m.alive() && !earlier.knowsAlive(m) {
			return true
		}
	}
	return false
}
