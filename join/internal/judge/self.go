package judge

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// IsSelf reports whether an address is an agent's own gossip port. localIPs are those of this host's interfaces.
func IsSelf(own *cluster.Gossip, addr netip.AddrPort, localIPs []netip.Addr) bool {
	if addr == own.Advertise || addr == own.Bind {
		return true
	}
	if !own.Bind.Addr().IsUnspecified() || addr.Port() != own.Bind.Port() {
		return false
	}
	// This host's interfaces are the agent's only if the agent runs here.
	ip := own.Advertise.Addr()
	runsHere := slices.Contains(localIPs, ip) || ip.IsLoopback() || ip.IsUnspecified()
	return addr.Addr().IsLoopback() || runsHere && slices.Contains(localIPs, addr.Addr())
}

// HasName compares node names as Consul does, without regard to case. An empty name is nobody's.
func HasName(m *cluster.Member, name string) bool {
	return name != "" && strings.EqualFold(m.Name, name)
}

// HasID compares node IDs. An empty one is nobody's.
func HasID(m *cluster.Member, id string) bool { return id != "" && m.ID == id }

// AnswersAs reports whether the agent that gave a member list is that member. Another agent
// that has taken over its address would list itself there too, and would soon suspect the member.
func AnswersAs(look cluster.Look, member cluster.Member) bool {
	there := cluster.MembersWhere(look.Members, func(m *cluster.Member) bool { return m.Alive() && m.Addr == member.Addr })
	return len(there) == 1 && there[0].Name == member.Name && there[0].ID == member.ID && !there[0].Suspect
}
