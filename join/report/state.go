package report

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
