package hostnet

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net"
	"net/netip"
	"slices"

	"github.com/prometheus/procfs"
)

// IsOutside reports whether an address is on none of the host's networks. It is false where they can't be listed.
func IsOutside(ip netip.Addr) bool {
	addrs, err := net.InterfaceAddrs()
	hasIt := func(addr net.Addr) bool {
		network, isIP := addr.(*net.IPNet)
		return isIP && network.Contains(ip.AsSlice())
	}
	return err == nil && !slices.ContainsFunc(addrs, hasIt)
}

// Gateway gives the next hop to an IPv4 address, by Linux's main routing table. It is invalid where none is known.
func Gateway(to netip.Addr) netip.Addr {
	proc, err := procfs.NewDefaultFS()
	if err != nil || !to.Is4() {
		return netip.Addr{}
	}
	// The table shows each address as a number in this machine's byte order.
	destination := binary.NativeEndian.Uint32(to.AsSlice())
	routes, _ := proc.NetRoute()
	routes = slices.DeleteFunc(routes, func(r procfs.NetRouteLine) bool { return destination&r.Mask != r.Destination })
	if len(routes) == 0 {
		return netip.Addr{}
	}
	best := slices.MaxFunc(routes, func(a, b procfs.NetRouteLine) int {
		return cmp.Or(cmp.Compare(bits.OnesCount32(a.Mask), bits.OnesCount32(b.Mask)), cmp.Compare(b.Metric, a.Metric))
	})
	if best.Gateway == 0 {
		return netip.Addr{}
	}
	return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, best.Gateway)))
}
