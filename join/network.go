package join

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"strings"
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
	var dialer net.Dialer
	conn, err := dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, addr)
	if err == nil {
		return gossipLink{conn}, nil
	}
	// By its words, because Windows has its own error numbers.
	if cause := rootCause(err).Error(); !strings.Contains(cause, "refused") {
		return nil, failure(ReasonDialFailed, "%s", cause)
	}
	return nil, failure(ReasonConnectionRefused, "connection refused")
}

func (hostNetwork) LocalIPs() []netip.Addr {
	addrs, _ := net.InterfaceAddrs() // without them, a look still finds the way back to self
	var ips []netip.Addr
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			ips = append(ips, prefix.Addr().Unmap())
		}
	}
	return ips
}

// rootCause strips the operation and the addresses from a network error. The
// local port among them would make every message a new one.
func rootCause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return err
}
