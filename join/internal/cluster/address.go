package cluster

import (
	"net/netip"
	"strconv"
)

// Address is one place that the targets name.
type Address struct {
	netip.AddrPort
	PortGiven bool // by the target itself
	Stale     bool // from an earlier answer: it may be someone else's by now
}

// Requirement says what counts as joined. A positive value asks for that many
// addresses to be self, alive members or aliases.
type Requirement int

// The named requirements.
const (
	RequireAny    Requirement = 0  // one address matches
	RequireAll    Requirement = -1 // every target resolves, and every address matches
	RequireServer Requirement = -2 // any other alive server is a match, whatever its address
)

// String returns the form that --require takes.
func (r Requirement) String() string {
	switch r {
	case RequireAny:
		return "any"
	case RequireAll:
		return "all"
	case RequireServer:
		return "server"
	}
	return strconv.Itoa(int(r))
}
