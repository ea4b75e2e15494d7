// Package hostnet knows this host's own addresses and routes.
package hostnet

import (
	"net"
	"net/netip"
)

// Addrs returns the addresses of the host's interfaces, none of them IPv4-mapped.
// It is empty where they can't be listed, as in some sandboxes.
func Addrs() []netip.Addr {
	addrs, _ := net.InterfaceAddrs()
	var ips []netip.Addr
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			ips = append(ips, prefix.Addr().Unmap())
		}
	}
	return ips
}
