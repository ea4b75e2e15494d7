package cluster

import (
	"context"
	"net/netip"
)

// Agent is what the join rule needs from a Consul agent. Methods return when
// their context ends. A failure whose cause is known is an [*Error].
type Agent interface {
	Self(ctx context.Context) (Self, error)
	// SelfOrPartial is for a reader that knows what may rest on a Partial account.
	SelfOrPartial(ctx context.Context) (Self, error)
	Members(ctx context.Context, pool Pool) ([]Member, error)
	// Raft returns [ErrNoServers] from a client that knows no server.
	Raft(ctx context.Context) (Raft, error)
	// ReachLeader makes a read that only the leader answers.
	ReachLeader(ctx context.Context) error
	// ReadConsistently makes a read that the leader answers only once a quorum has confirmed that it leads.
	ReadConsistently(ctx context.Context) error
	CatalogNode(ctx context.Context, name string) (CatalogNode, error)
	Join(ctx context.Context, pool Pool, addr netip.AddrPort) error
}
