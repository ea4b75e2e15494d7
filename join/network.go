package join

import (
	"context"
	"net/netip"

	"github.com/consul-join/consul-join/internal/hostnet"
	"github.com/consul-join/consul-join/join/internal/gossip"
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

type hostNetwork struct{}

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

func (c linkConn) ReadPool(ctx context.Context, keys [][]byte) ([]Member, error) {
	members, err := c.Link.ReadPool(ctx, keys)
	return members, imported(err)
}
