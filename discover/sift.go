package discover

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// sift puts a result's endpoints in order, and takes out those that must not be joined.
func (r *Resolver) sift(result *Result) {
	found := result.Endpoints
	for i := range found {
		found[i].IP = found[i].IP.Unmap()
	}
	slices.SortStableFunc(found, compareEndpoints)
	found = slices.CompactFunc(found, func(a, b Endpoint) bool { return compareEndpoints(a, b) == 0 })
	result.Endpoints = nil
	if len(found) > MaxAddresses {
		result.Err = overLimit(MaxAddresses, "addresses")
		return
	}

	for _, e := range found {
		switch {
		case !isHostAddress(e.IP):
			result.Warnings = append(result.Warnings, fmt.Sprintf("ignored %s, which stands for no single host", e.IP))
		case !r.allows(e.IP):
			result.Dropped = append(result.Dropped, e)
		default:
			result.Endpoints = append(result.Endpoints, e)
		}
	}
	switch {
	case len(result.Endpoints) > 0:
	case len(result.Dropped) > 0:
		result.Err = errors.New("every address is outside the allowed networks")
	default:
		result.Err = fmt.Errorf("resolves only to %s, which stands for no single host", found[0].IP)
	}
}

func compareEndpoints(a, b Endpoint) int {
	return cmp.Or(a.IP.Compare(b.IP), cmp.Compare(a.Port, b.Port))
}

func (r *Resolver) allows(ip netip.Addr) bool {
	ip = ip.WithZone("") // no prefix contains an address with a zone
	return len(r.Allow) == 0 || slices.ContainsFunc(r.Allow, func(network netip.Prefix) bool {
		if network.Addr().Is4In6() {
			return network.Contains(netip.AddrFrom16(ip.As16()))
		}
		return network.Contains(ip)
	})
}
