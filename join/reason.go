package join

import "github.com/consul-join/consul-join/join/report"

// Reason is a stable code for how a run ended, or for what is wrong with one
// address. It is a string, and docs/codes.md explains each. Its
// method ExitCode gives the code that the consul-join command exits with: 0
// success, 1 not joined, 64 bad input, 68 unresolved, 69 no agent, 70 a bug, 77
// denied and 78 refused.
type Reason = report.Code

// The reasons.
const (
	ReasonJoined       = report.CodeJoined
	ReasonAloneAllowed = report.CodeAloneAllowed
	ReasonResolved     = report.CodeResolved
	ReasonConditionMet = report.CodeConditionMet

	ReasonJoinNeeded     = report.CodeJoinNeeded
	ReasonNotJoined      = report.CodeNotJoined
	ReasonNotListed      = report.CodeNotListed
	ReasonNotReady       = report.CodeNotReady
	ReasonRequireUnmet   = report.CodeRequireUnmet
	ReasonUnsure         = report.CodeUnsure
	ReasonConditionUnmet = report.CodeConditionUnmet
	ReasonInterrupted    = report.CodeInterrupted

	ReasonConnectionRefused = report.CodeConnectionRefused
	ReasonNoAnswer          = report.CodeNoAnswer
	ReasonDialFailed        = report.CodeDialFailed
	ReasonJoinFailed        = report.CodeJoinFailed
	ReasonStale             = report.CodeStale
	ReasonNotAllowed        = report.CodeNotAllowed

	ReasonUsage            = report.CodeUsage
	ReasonUnresolved       = report.CodeUnresolved
	ReasonAgentUnreachable = report.CodeAgentUnreachable
	ReasonAgentLeft        = report.CodeAgentLeft
	ReasonBug              = report.CodeBug

	ReasonAccessDenied    = report.CodeAccessDenied
	ReasonTLSFailed       = report.CodeTLSFailed
	ReasonMembersFiltered = report.CodeMembersFiltered

	ReasonWrongPool       = report.CodeWrongPool
	ReasonWrongDatacenter = report.CodeWrongDatacenter
	ReasonWrongGossipKey  = report.CodeWrongGossipKey
	ReasonNotGossipPort   = report.CodeNotGossipPort
	ReasonNameConflict    = report.CodeNameConflict
	ReasonNodeIDConflict  = report.CodeNodeIDConflict
	ReasonWouldMerge      = report.CodeWouldMerge
	ReasonSplitBrain      = report.CodeSplitBrain
	ReasonServersPaused   = report.CodeServersPaused
	ReasonUnconfirmed     = report.CodeUnconfirmed
	ReasonWANUnavailable  = report.CodeWANUnavailable
)
