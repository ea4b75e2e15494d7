package gossip

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/internal/hostnet"
)

// HostHas is replaced by the prober's method.
func HostHas(ip netip.Addr) bool { return ip.IsLoopback() || slices.Contains(hostnet.Addrs(), ip) }
