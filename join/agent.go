package join

import (
	"context"
	"errors"
	"net/netip"
)

// Agent is all that this package needs from a Consul agent. [Client] is the
// real one. Methods return when their context ends. A failure whose cause is
// known is an [*Error]; any other is taken to be passing.
type Agent interface {
	Self(ctx context.Context) (Self, error)
	Members(ctx context.Context, pool Pool) ([]Member, error)
	// Raft returns [ErrNoServers] from a client that knows no server.
	Raft(ctx context.Context) (Raft, error)
	Join(ctx context.Context, pool Pool, addr netip.AddrPort) error
}

// ErrNoServers is a client agent's answer when it has no server to ask.
var ErrNoServers = errors.New("the agent knows no server")

// Self is an agent's account of itself.
type Self struct {
	Member  // its entry in the LAN pool
	Version string
	DataDir string // empty where the agent does not say
	LAN     Gossip
	WAN     Gossip // zero on a client, and on a server without a WAN port
}

func (s *Self) gossip(pool Pool) *Gossip {
	if pool == WAN {
		return &s.WAN
	}
	return &s.LAN
}

// nameIn gives the agent's name in a pool: Consul qualifies it on the WAN.
func (s *Self) nameIn(pool Pool) string {
	if pool == WAN {
		return s.Name + "." + s.Datacenter
	}
	return s.Name
}

// Gossip is an agent's part in one pool.
type Gossip struct {
	Advertise netip.AddrPort
	Bind      netip.AddrPort // invalid where the agent does not say
	Members   int            // in any state, before ACLs filter them
	Encrypted bool
	RetryJoin []string // from the agent's configuration; may hold credentials
}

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

// Role says what a member is.
type Role int

// The roles. A member of some other product's gossip pool has RoleUnknown.
const (
	RoleUnknown Role = iota
	RoleClient
	RoleServer
)

// String returns "client", "server" or "unknown".
func (r Role) String() string {
	switch r {
	case RoleClient:
		return "client"
	case RoleServer:
		return "server"
	default:
		return "unknown"
	}
}

// MarshalText implements [encoding.TextMarshaler].
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Member is one entry of a pool's member list.
type Member struct {
	Name       string
	ID         string
	Datacenter string
	Addr       netip.AddrPort
	Status     Status
	Role       Role

	// The rest is set for servers only.
	Expect    int    // bootstrap_expect
	Bootstrap bool   // it elects itself
	RPCPort   uint16 // the port that it has as a Raft peer
	WANPort   uint16 // announced in the LAN pool only
}

func (m *Member) alive() bool    { return m.Status == StatusAlive }
func (m *Member) isServer() bool { return m.Role == RoleServer }

// Raft is the answer of the status API. Its addresses have RPC ports.
type Raft struct {
	Leader netip.AddrPort // invalid when there is none
	Peers  []netip.AddrPort
}
