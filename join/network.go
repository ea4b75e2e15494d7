package join

import (
	"context"
	"errors"
	"net/netip"

	"github.com/consul-join/consul-join/internal/hostnet"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/gossip"
	"github.com/consul-join/consul-join/join/internal/serverrpc"
)

// Network is how a [Joiner] reaches the targets itself, to look before it joins.
type Network interface {
	// Dial opens a connection to a gossip port. Its error is an [*Error] with
	// ReasonConnectionRefused where the host is up and nothing listens.
	Dial(ctx context.Context, addr netip.AddrPort) (Link, error)
	// LocalIPs lists the addresses of this host's interfaces.
	LocalIPs() []netip.Addr
}

// Link is an open connection to a gossip port.
type Link interface {
	// ReadPool reads the member list once, and leaves no trace in the pool.
	// keys is empty for a pool without encryption. A peer that stalls gives
	// the context's error.
	ReadPool(ctx context.Context, keys [][]byte) ([]Member, error)
	Close() error
}

// ClockReader is what a [Link] may offer besides. Without it, no pool is known
// to be new, and the rule joins less.
type ClockReader interface {
	// ReadPoolWithClock is ReadPool, and gives the pool's EventClock, as in [Gossip].
	ReadPoolWithClock(ctx context.Context, keys [][]byte) (members []Member, eventClock uint64, err error)
}

// ServerAsker is what a [Network] may offer besides. Without it, the rule goes
// on as where a server can't be asked.
type ServerAsker interface {
	// AskServer gives one server's own view of Raft. Its error is an [*Error]
	// with ReasonTLSFailed where asking again would only fill the server's log.
	AskServer(ctx context.Context, query ServerQuery) (Raft, error)
}

// ServerQuery names a server by its RPC Addr and Datacenter, and says whether
// to UseTLS, and whether the caller would WantIDs of the peers.
type ServerQuery = cluster.ServerQuery

type hostNetwork struct{ rpc RPCSettings }

func (n hostNetwork) AskServer(ctx context.Context, query ServerQuery) (Raft, error) {
	answer, err := serverrpc.Ask(ctx, n.rpc.request(query))
	if query.UseTLS && (errors.Is(err, serverrpc.ErrClosed) || errors.Is(err, serverrpc.ErrTLS)) {
		return Raft{}, cluster.Fail(ReasonTLSFailed, "%v", err)
	}
	return Raft(answer), err
}

func (hostNetwork) Dial(ctx context.Context, addr netip.AddrPort) (Link, error) {
	link, err := gossip.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return link, nil
}

func (hostNetwork) LocalIPs() []netip.Addr { return hostnet.Addrs() }

// dialer lets the gossip package look through a Network.
func dialer(network Network) func(context.Context, netip.AddrPort) (gossip.Conn, error) {
	return func(ctx context.Context, addr netip.AddrPort) (gossip.Conn, error) {
		link, err := network.Dial(ctx, addr)
		return linkConn{link}, imported(err)
	}
}

type linkConn struct{ Link }

func (c linkConn) ReadPoolWithClock(ctx context.Context, keys [][]byte) (members []Member, eventClock uint64, err error) {
	if reader, ok := c.Link.(ClockReader); ok {
		members, eventClock, err = reader.ReadPoolWithClock(ctx, keys)
	} else {
		members, err = c.ReadPool(ctx, keys)
	}
	return members, eventClock, imported(err)
}
