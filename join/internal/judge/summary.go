package judge

import (
	"net/netip"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Summary is what a pool that was read means to one agent, whatever their logs are.
type Summary struct {
	Alive           int
	WAN             bool
	NotConsul       bool
	OtherSubpool    bool            // of Consul Enterprise: its list says nothing about the agent
	OtherDatacenter string          // of an alive member that is not in the agent's
	Host            *cluster.Member // the alive member at the address itself
	OwnEntry        *cluster.Member // under the agent's name, in any state
	idTwin          *cluster.Member // alive with the agent's node ID, under another name
}

// Summarize reads a look for an agent. It passes over whatever is not known of self.
func Summarize(look cluster.Look, self *cluster.Self, pool cluster.Pool) Summary {
	var s Summary
	var wanLike, consul int
	var serverPort uint16
	ownName, datacenter, several := self.NameIn(pool), self.Datacenter, false
	for i := range look.Members {
		m := &look.Members[i]
		isOwn := self.Name != "" && HasName(m, ownName)
		if isOwn && (s.OwnEntry == nil || m.Alive() && m.Name != ownName) {
			s.OwnEntry = new(*m) // a copy, so that the list around it can be freed
		}
		if !m.Alive() {
			continue
		}
		s.Alive++
		if m.Role != report.RoleUnknown {
			consul++
		}
		if m.IsServer() && m.WANPort == 0 && strings.HasSuffix(m.Name, "."+m.Datacenter) {
			wanLike, serverPort = wanLike+1, m.Addr.Port()
		}
		if datacenter == "" {
			datacenter = m.Datacenter
		}
		several = several || m.Datacenter != datacenter
		if several && self.Datacenter != "" && s.OtherDatacenter == "" {
			s.OtherDatacenter = m.Datacenter
		}
		if m.Addr == look.Addr {
			s.Host = new(*m)
		}
		if !isOwn && HasID(m, self.ID) {
			s.idTwin = new(*m)
		}
	}
	// By majority, because an earlier wrong join may have polluted the pool.
	s.WAN = 2*wanLike > s.Alive && (pool == cluster.WAN || several || !isLANAfterAll(serverPort, look.EventClock, self))
	s.NotConsul = consul == 0
	s.OtherSubpool = pool == cluster.LAN && self.InOtherSubpool(look.Members)
	if s.OtherSubpool {
		s.OwnEntry, s.idTwin = nil, nil
	}
	return s
}

// isLANAfterAll sees through servers that are named as on the WAN, NAME.DATACENTER,
// and have no WAN port. Only a LAN pool has leaders, or the agent's own LAN port.
func isLANAfterAll(port uint16, eventClock uint64, self *cluster.Self) bool {
	onWANPort := port == cluster.UsualPort(cluster.WAN) || port == self.WAN.Advertise.Port()
	return port == self.LAN.Advertise.Port() || port == cluster.UsualPort(cluster.LAN) || eventClock > 1 && !onWANPort
}

// Obstacle finds what bars a pool to the agent, and the member behind it. The reason is empty if nothing does.
func (s *Summary) Obstacle(self *cluster.Self, pool cluster.Pool) (report.Code, *cluster.Member) {
	switch {
	case s.NotConsul:
		return report.CodeNotGossipPort, nil
	case s.WAN != (pool == cluster.WAN):
		return report.CodeWrongPool, nil
	case pool == cluster.LAN && s.OtherDatacenter != "":
		return report.CodeWrongDatacenter, nil
	case MembershipOf(s.OwnEntry, self.ID, self.In(pool).Advertise) == NameTaken:
		return report.CodeNameConflict, s.OwnEntry
	case s.idTwin != nil:
		return report.CodeNodeIDConflict, s.idTwin
	}
	return "", nil
}

// Membership is the cluster's word on an agent.
type Membership int

// The kinds of membership.
const (
	MembershipUnknown Membership = iota
	Listed                       // alive, with its ID, at its address
	NotListed                    // missing, failed, left, at an old address, or under its former ID
	NameTaken                    // its name is alive as another node
)

// MembershipOf judges the entry that a pool has under an agent's name, which is nil if there is none.
func MembershipOf(entry *cluster.Member, id string, advertise netip.AddrPort) Membership {
	placed := advertise.IsValid() && !advertise.Addr().IsUnspecified()
	switch {
	case entry == nil || !entry.Alive():
		return NotListed
	case !placed && (id == "" || entry.ID == id):
		return MembershipUnknown
	case entry.Addr != advertise:
		return NameTaken
	case entry.ID != id:
		return NotListed
	}
	return Listed
}
