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

// State is what the join rule made of an address.
type State string

// The states of an address.
const (
	StateSelf        State = "self"        // this agent; on the WAN, its datacenter
	StateMember      State = "member"      // another alive member
	StatePeer        State = "peer"        // a Raft peer
	StateAlias       State = "alias"       // another way into the agent's own pool
	StateWayBack     State = "way_back"    // it leads back to this agent
	StateJoinable    State = "joinable"    // a join is needed, and is safe
	StateRefused     State = "refused"     // a join would fail or do harm
	StateUnreachable State = "unreachable" // the dial or the join failed
	StateWaiting     State = "waiting"     // it answers, but is not to be joined yet
	StateUnchecked   State = "unchecked"   // there was no need, or no time, to look
	StateDropped     State = "dropped"     // outside the allowed networks
)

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
