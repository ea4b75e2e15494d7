// Package observe is the only code that turns an agent, a data directory or an address into evidence.
// It reads pools through gossip, asks servers on their RPC port, and reads the agent. It decides nothing.
package observe

import (
	"context"
	"net/netip"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/hostnet"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
)

// Network is how the probes reach an address, and a stopped agent's data. [Host] is the real one.
type Network interface {
	// Dial opens a connection to a gossip port. An invalid from leaves the choice to the system.
	Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (gossip.Conn, error)
	// AskServer gives one server's own view of Raft.
	AskServer(ctx context.Context, query cluster.ServerQuery) cluster.ServerAnswer
	// DialServer opens a connection to a server's RPC port, as the agent would.
	DialServer(ctx context.Context, query cluster.ServerQuery) (ServerConn, error)
	// KnowsToken asks whether a server has a token, without the error that an agent would log for a no.
	KnowsToken(ctx context.Context, query cluster.ServerQuery, secret string) (bool, error)
	// Forward has a server pass a call on to another datacenter, and says why no answer came from there.
	Forward(ctx context.Context, query cluster.ServerQuery, datacenter string) (failure string, err error)
	// NewPinger opens a socket for gossip's pings.
	NewPinger(from netip.Addr, keys [][]byte) (*gossip.Pinger, error)
	// LocalIPs lists the addresses of this host's interfaces.
	LocalIPs() []netip.Addr
	// Route says whether an address is outside this host's networks, and by which gateway, if that is known.
	Route(to netip.Addr) (outside bool, gateway netip.Addr)
	// ReadSnapshot gives the other members that the agent with that name tries at its start.
	ReadSnapshot(ctx context.Context, dataDir, name string, rejoinAfterLeave bool) ([]cluster.Member, error)
	// ForgetMembers takes members out of the snapshot of an agent that is stopped.
	ForgetMembers(ctx context.Context, dataDir, datacenter string, names []string) error
	// SnapshotTerm gives the highest term among a server's Raft snapshots, or zero.
	SnapshotTerm(ctx context.Context, dataDir string) (uint64, error)
	// ReadRaftLog gives the peers in a stopped server's latest Raft configuration. There are none without a log.
	ReadRaftLog(ctx context.Context, dataDir string) (cluster.Raft, error)
}

// Resolver turns a target into addresses. [discover.Resolver] is the real one.
type Resolver interface {
	Resolve(ctx context.Context, target discover.Target) discover.Result
}

// Host is this host's [Network].
type Host struct{}

// Dial implements [Network].
func (Host) Dial(ctx context.Context, from netip.Addr, to netip.AddrPort) (gossip.Conn, error) {
	link, err := gossip.Dial(ctx, from, to)
	if err != nil {
		return nil, err
	}
	return link, nil
}

// NewPinger implements [Network].
func (Host) NewPinger(from netip.Addr, keys [][]byte) (*gossip.Pinger, error) {
	return gossip.NewPinger(from, keys)
}

// LocalIPs implements [Network].
func (Host) LocalIPs() []netip.Addr { return hostnet.Addrs() }

// Route implements [Network].
func (Host) Route(to netip.Addr) (outside bool, gateway netip.Addr) {
	return hostnet.IsOutside(to), hostnet.Gateway(to)
}
