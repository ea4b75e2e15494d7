package join

import "github.com/consul-join/consul-join/join/internal/cluster"

// Reason is a stable code for how a run ended, or for what is wrong with one
// address. It is a string, and docs/troubleshooting.md explains each. Its
// method ExitCode gives the code that the consul-join command exits with: 0
// success, 1 not joined, 64 bad input, 68 unresolved, 69 no agent, 70 a bug, 77
// denied and 78 refused.
type Reason = cluster.Code

// The reasons.
const (
	ReasonJoined       = cluster.CodeJoined
	ReasonAloneAllowed = cluster.CodeAloneAllowed
	ReasonResolved     = cluster.CodeResolved
	ReasonConditionMet = cluster.CodeConditionMet

	ReasonJoinNeeded     = cluster.CodeJoinNeeded
	ReasonNotJoined      = cluster.CodeNotJoined
	ReasonNotListed      = cluster.CodeNotListed
	ReasonNotReady       = cluster.CodeNotReady
	ReasonRequireUnmet   = cluster.CodeRequireUnmet
	ReasonUnsure         = cluster.CodeUnsure
	ReasonConditionUnmet = cluster.CodeConditionUnmet
	ReasonInterrupted    = cluster.CodeInterrupted

	ReasonConnectionRefused = cluster.CodeConnectionRefused
	ReasonNoAnswer          = cluster.CodeNoAnswer
	ReasonDialFailed        = cluster.CodeDialFailed
	ReasonJoinFailed        = cluster.CodeJoinFailed
	ReasonStale             = cluster.CodeStale
	ReasonNotAllowed        = cluster.CodeNotAllowed

	ReasonUsage            = cluster.CodeUsage
	ReasonUnresolved       = cluster.CodeUnresolved
	ReasonAgentUnreachable = cluster.CodeAgentUnreachable
	ReasonAgentLeft        = cluster.CodeAgentLeft
	ReasonBug              = cluster.CodeBug

	ReasonAccessDenied    = cluster.CodeAccessDenied
	ReasonTLSFailed       = cluster.CodeTLSFailed
	ReasonMembersFiltered = cluster.CodeMembersFiltered

	ReasonWrongPool       = cluster.CodeWrongPool
	ReasonWrongDatacenter = cluster.CodeWrongDatacenter
	ReasonWrongGossipKey  = cluster.CodeWrongGossipKey
	ReasonNotGossipPort   = cluster.CodeNotGossipPort
	ReasonNameConflict    = cluster.CodeNameConflict
	ReasonNodeIDConflict  = cluster.CodeNodeIDConflict
	ReasonWouldMerge      = cluster.CodeWouldMerge
	ReasonSplitBrain      = cluster.CodeSplitBrain
	ReasonServersPaused   = cluster.CodeServersPaused
	ReasonUnconfirmed     = cluster.CodeUnconfirmed
	ReasonWANUnavailable  = cluster.CodeWANUnavailable
)
