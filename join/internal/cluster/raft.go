package cluster

import (
	"errors"
	"net/netip"
)

// ErrNoServers is a client agent's answer when it has no server to ask.
var ErrNoServers = errors.New("the agent knows no server")

// Raft is the answer of the status API. Its addresses have RPC ports.
type Raft struct {
	Leader netip.AddrPort // invalid when there is none
	Peers  []netip.AddrPort
}
