package join

import (
	"context"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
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

// Catalog is what an [Agent] may offer besides: the cheapest way to confirm
// that the cluster lists it. Without it, a member's pool is read instead.
type Catalog interface {
	CatalogNode(ctx context.Context, name string) (CatalogNode, error)
}

// CatalogNode is what the catalog has under a node name: whether it was Found,
// its ID and IP, whether a leader has ever Admitted it, and whether the leader
// holds it Alive.
type CatalogNode = cluster.CatalogNode

// ErrNoServers is a client agent's answer when it has no server to ask.
var ErrNoServers = cluster.ErrNoServers

// Self is an agent's account of itself: its Member of the LAN pool, its Version
// and DataDir, its [Gossip] in the LAN and WAN pools, whether ACLs are on, and a
// server's RaftPeers.
type Self = cluster.Self

// Gossip is an agent's part in one pool: its Advertise and Bind addresses, how
// many Members it lists and how many have Failed or Left, its EventClock and
// QueryClock, whether it is Encrypted, and its RetryJoin.
type Gossip = cluster.Gossip

// Member is one entry of a pool's member list: a Name, ID, Datacenter, Addr,
// Status, Role and Build. A server also has Expect, Bootstrap, RPCPort, WANPort,
// ReadReplica and UseTLS.
type Member = cluster.Member

// Raft is the answer of the status API: the Leader and the Peers, at their RPC ports.
type Raft = cluster.Raft

// RaftPeer is one server in a Raft configuration: its ID, its Addr, and whether it is a Voter.
type RaftPeer = cluster.RaftPeer

// Status is a member's state, numbered as in Consul's API.
type Status = cluster.Status

// The states of a member.
const (
	StatusAlive   = cluster.StatusAlive
	StatusLeaving = cluster.StatusLeaving
	StatusLeft    = cluster.StatusLeft
	StatusFailed  = cluster.StatusFailed
)

// Role says what a member is.
type Role = cluster.Role

// The roles. A member of some other product's gossip pool has RoleUnknown.
const (
	RoleUnknown = cluster.RoleUnknown
	RoleClient  = cluster.RoleClient
	RoleServer  = cluster.RoleServer
)
