package cluster

import (
	"net/netip"
)

// Address is one place that the targets name.
type Address struct {
	netip.AddrPort
	PortGiven bool // by the target itself
	Stale     bool // from an earlier answer: it may be someone else's by now
}
