package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// MemberList is the agent's member list, indexed for the rule's questions.
type MemberList struct {
	members []cluster.Member
	byName  map[string]*cluster.Member
	byIP    map[netip.Addr][]*cluster.Member
	own     *cluster.Member // the agent's entry, unless ACLs hide it
	// Filtered is set when ACLs hide members: the list then proves
	// membership, but not its absence.
	Filtered bool

	// On the WAN these three leave out the agent's own datacenter.
	Others     int               // alive, apart from the agent
	Servers    []*cluster.Member // alive, apart from the agent
	allServers []cluster.Member  // in any state, apart from the agent
}

// NewMemberList indexes a member list. self is nil where the agent denied it.
func NewMemberList(members []cluster.Member, self *cluster.Self, pool cluster.Pool) *MemberList {
	l := &MemberList{members: members, byIP: make(map[netip.Addr][]*cluster.Member, len(members))}
	var ownName string
	if self != nil {
		ownName = self.NameIn(pool)
	}
	for i := range members {
		m := &members[i]
		l.byIP[m.Addr.Addr()] = append(l.byIP[m.Addr.Addr()], m)
		if m.IsServer() && m.Name != ownName {
			l.allServers = append(l.allServers, *m)
		}
		switch {
		case m.Name == ownName:
			l.own = m
		case self != nil && pool == cluster.WAN && m.Datacenter == self.Datacenter:
		case m.Alive():
			l.Others++
			if m.IsServer() {
				l.Servers = append(l.Servers, m)
			}
		}
	}
	l.Filtered = l.own == nil || len(members) < self.In(pool).Members
	return l
}

// All gives the list as the agent did.
func (l *MemberList) All() []cluster.Member { return l.members }

// at finds the member that an address matches, other than the agent. It
// prefers an alive one, and then one on the same port.
func (l *MemberList) at(addr netip.AddrPort, portMatters bool) *cluster.Member {
	var best *cluster.Member
	for _, m := range l.byIP[addr.Addr()] {
		samePort := m.Addr.Port() == addr.Port()
		if m == l.own || portMatters && !samePort {
			continue
		}
		if best == nil || m.Alive() && (!best.Alive() || samePort) || m.Status == cluster.StatusLeaving && !best.Alive() {
			best = m
		}
	}
	return best
}

// knowsAlive counts a member that is shown as leaving, which Serf can do for good.
func (l *MemberList) knowsAlive(seen *cluster.Member) bool {
	return slices.ContainsFunc(l.byIP[seen.Addr.Addr()], func(m *cluster.Member) bool {
		return (m.Alive() || m.Status == cluster.StatusLeaving) && m.Name == seen.Name && m.Addr == seen.Addr && m.ID == seen.ID
	})
}

func (l *MemberList) named(name string) *cluster.Member {
	if l == nil {
		return nil
	}
	if l.byName == nil { // few rounds need it
		l.byName = make(map[string]*cluster.Member, len(l.members))
		for i := range l.members {
			l.byName[l.members[i].Name] = &l.members[i]
		}
	}
	return l.byName[name]
}

// leader finds the other server that is listed at the leader's RPC address. It prefers an alive one.
func (l *MemberList) leader(rpc netip.AddrPort) (found *cluster.Member) {
	for _, m := range l.byIP[rpc.Addr()] {
		if m != l.own && m.IsServer() && cluster.RPCAddr(m) == rpc && (found == nil || m.Alive()) {
			found = m
		}
	}
	return found
}

// Gained reports whether the list has an alive member that an earlier one lacked.
func (l *MemberList) Gained(earlier *MemberList) bool {
	for i := range l.members {
		if m := &l.members[i]; m != l.own && m.Alive() && !earlier.knowsAlive(m) {
			return true
		}
	}
	return false
}

// MovedServer gives the entry of a failed server whose name a pool has alive at another address, or nil.
// For 30 s after the failure the agent keeps that name for the old address, and a join changes nothing.
func (f *Facts) MovedServer() *cluster.Member {
	if f.Members == nil {
		return nil
	}
	for _, a := range f.Addresses {
		seen := f.Seen[a.AddrPort]
		if seen == nil {
			continue
		}
		for _, server := range seen.Servers {
			old := f.Members.named(server.Name)
			if old != nil && old.Status == cluster.StatusFailed && old.Addr != server.Addr {
				return old
			}
		}
	}
	return nil
}
