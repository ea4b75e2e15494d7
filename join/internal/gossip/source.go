package gossip

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// HostHas reports whether this host can send from an address. Its interfaces
// would not tell: on Linux they list one loopback address of millions.
func HostHas(ip netip.Addr) bool {
	if !ip.IsValid() || ip.IsUnspecified() {
		return false
	}
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
	return err == nil && conn.Close() == nil
}

// DialFrom is [Dial] from a given address of this host. An invalid one, or one
// of the other family, leaves the choice to the system.
func DialFrom(ctx context.Context, from netip.Addr, addr netip.AddrPort) (*Link, error) {
	if !from.IsValid() || from.Is4() != addr.Addr().Is4() {
		return Dial(ctx, addr)
	}
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPortFrom(from, 0), addr)
	if err != nil {
		return nil, dialFailure(err)
	}
	return &Link{conn}, nil
}

// dialFailure goes by the error's words, because Windows has its own numbers.
func dialFailure(err error) *cluster.Error {
	if cause := cluster.RootCause(err).Error(); !strings.Contains(cause, "refused") {
		return cluster.Fail(cluster.ReasonDialFailed, "%s", cause)
	}
	return cluster.Fail(cluster.ReasonConnectionRefused, "connection refused")
}

// ReadFailure gives an error of [Link.ReadPool] its reason.
func ReadFailure(err error) *cluster.Error {
	if strings.Contains(err.Error(), "gossip key") {
		return cluster.Fail(cluster.ReasonWrongGossipKey, "%v", err)
	}
	return cluster.AsFailure(err, cluster.ReasonUnconfirmed)
}
