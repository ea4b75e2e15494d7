package join

import "github.com/consul-join/consul-join/join/internal/cluster"

// Reason is a stable code for how a run ended, or for what is wrong with one
// address. It is a string, and docs/troubleshooting.md explains each. Its
// method ExitCode gives the code that the consul-join command exits with: 0
// success, 1 not joined, 64 bad input, 68 unresolved, 69 no agent, 70 a bug, 77
// denied and 78 refused.
type Reason = cluster.Reason

// The reasons.
const (
	ReasonJoined       = cluster.ReasonJoined
	ReasonAloneAllowed = cluster.ReasonAloneAllowed
	ReasonResolved     = cluster.ReasonResolved
	ReasonConditionMet = cluster.ReasonConditionMet

	ReasonJoinNeeded     = cluster.ReasonJoinNeeded
	ReasonNotJoined      = cluster.ReasonNotJoined
	ReasonNotListed      = cluster.ReasonNotListed
	ReasonNotReady       = cluster.ReasonNotReady
	ReasonRequireUnmet   = cluster.ReasonRequireUnmet
	ReasonUnsure         = cluster.ReasonUnsure
	ReasonConditionUnmet = cluster.ReasonConditionUnmet
	ReasonInterrupted    = cluster.ReasonInterrupted

	ReasonConnectionRefused = cluster.ReasonConnectionRefused
	ReasonNoAnswer          = cluster.ReasonNoAnswer
	ReasonDialFailed        = cluster.ReasonDialFailed
	ReasonJoinFailed        = cluster.ReasonJoinFailed
	ReasonStale             = cluster.ReasonStale
	ReasonNotAllowed        = cluster.ReasonNotAllowed

	ReasonUsage            = cluster.ReasonUsage
	ReasonUnresolved       = cluster.ReasonUnresolved
	ReasonAgentUnreachable = cluster.ReasonAgentUnreachable
	ReasonAgentLeft        = cluster.ReasonAgentLeft
	ReasonBug              = cluster.ReasonBug

	ReasonAccessDenied    = cluster.ReasonAccessDenied
	ReasonTLSFailed       = cluster.ReasonTLSFailed
	ReasonMembersFiltered = cluster.ReasonMembersFiltered

	ReasonWrongPool       = cluster.ReasonWrongPool
	ReasonWrongDatacenter = cluster.ReasonWrongDatacenter
	ReasonWrongGossipKey  = cluster.ReasonWrongGossipKey
	ReasonNotGossipPort   = cluster.ReasonNotGossipPort
	ReasonNameConflict    = cluster.ReasonNameConflict
	ReasonNodeIDConflict  = cluster.ReasonNodeIDConflict
	ReasonWouldMerge      = cluster.ReasonWouldMerge
	ReasonSplitBrain      = cluster.ReasonSplitBrain
	ReasonServersPaused   = cluster.ReasonServersPaused
	ReasonUnconfirmed     = cluster.ReasonUnconfirmed
	ReasonWANUnavailable  = cluster.ReasonWANUnavailable
)
