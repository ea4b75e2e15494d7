// Package cluster holds the nouns that the other packages share: members,
// pools, Raft, and the reasons for which things fail.
package cluster

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/report"
)

// Status is a member's state, numbered as in Consul's API.
type Status int

// The states of a member.
const (
	StatusAlive Status = iota + 1
	StatusLeaving
	StatusLeft
	StatusFailed
)

// String returns the word that `consul members` prints.
func (s Status) String() string {
	switch s {
	case StatusAlive:
		return "alive"
	case StatusLeaving:
		return "leaving"
	case StatusLeft:
		return "left"
	case StatusFailed:
		return "failed"
	}
	return "unknown"
}

// Member is one entry of a pool's member list.
type Member struct {
	Name       string
	ID         string
	Datacenter string
	Addr       netip.AddrPort
	Status     Status
	Role       report.Role
	Build      string // Consul's version, and after a colon its commit
	// Subpool names the network segment or admin partition, in Consul Enterprise. It is empty for the default one.
	Subpool string
	// Suspect is set, in a look only, for an alive member that has just failed a probe.
	Suspect bool

	// The rest is set for servers only.
	Expect    int    // bootstrap_expect
	Bootstrap bool   // it elects itself
	RPCPort   uint16 // the port that it has as a Raft peer
	WANPort   uint16 // announced in the LAN pool only
	// ReadReplica is set for a server that never votes.
	ReadReplica bool
	// UseTLS is set for a server that offers TLS on its RPC port, and may demand it.
	UseTLS bool
}

// Alive reports whether the member's status is alive.
func (m *Member) Alive() bool { return m.Status == StatusAlive }

// IsServer reports whether the member is a server.
func (m *Member) IsServer() bool { return m.Role == report.RoleServer }

// UsualRPCPort is Consul's default.
const UsualRPCPort = 8300

// RPCAddr gives the address that a server has as a Raft peer.
func RPCAddr(server *Member) netip.AddrPort {
	return netip.AddrPortFrom(server.Addr.Addr(), cmp.Or(server.RPCPort, UsualRPCPort))
}

// InOtherSubpool reports whether a LAN pool is another segment's or partition's
// than m's. It has the same servers, but its list says nothing about m.
func (m *Member) InOtherSubpool(pool []Member) bool {
	for i := range pool {
		if pool[i].Subpool == m.Subpool {
			return false
		}
	}
	return len(pool) > 0
}

// MembersWhere lists the members that fit, by name.
func MembersWhere(members []Member, fits func(*Member) bool) (found []Member) {
	for i := range members {
		if fits(&members[i]) {
			found = append(found, members[i])
		}
	}
	slices.SortFunc(found, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return found
}

// AliveServers lists them by name.
func AliveServers(members []Member) []Member {
	return MembersWhere(members, func(m *Member) bool { return m.Alive() && m.IsServer() })
}

// FindServer gives a server that fits, an alive one if it can, or nil.
func FindServer(members []Member, fits func(*Member) bool) (found *Member) {
	for i := range members {
		if m := &members[i]; m.IsServer() && fits(m) && (found == nil || m.Alive()) {
			found = m
		}
	}
	return found
}

// ServerAt finds the server that has a Raft address.
func ServerAt(members []Member, peer netip.AddrPort) *Member {
	return FindServer(members, func(m *Member) bool { return RPCAddr(m) == peer })
}
