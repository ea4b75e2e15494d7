package join

import "github.com/consul-join/consul-join/join/internal/cluster"

// Finding is one thing that is wrong: its Code and Severity, the Subject that it
// is about, a Message with the evidence, and a Fix.
type Finding = cluster.Finding

// RecoveryPeer is one entry of the file raft/peers.json.
type RecoveryPeer = cluster.RecoveryPeer

// Check is one thing that was tried: its Name, its Result, and a Detail.
type Check = cluster.Check

// Code is the stable name of a finding. It is a string, and each [Reason] is one too.
type Code = cluster.Code

// CodeInfo explains a Code: its usual Severity, the codes that it is HiddenBy, its Causes and its Fix.
type CodeInfo = cluster.CodeInfo

// Codes gives the table of every finding and every reason.
func Codes() []CodeInfo { return cluster.Codes() }

// Severity says whether something is broken now. It is a string.
type Severity = cluster.Severity

// The severities.
const (
	SeverityError   = cluster.SeverityError
	SeverityWarning = cluster.SeverityWarning
)

// CheckResult says how a check ended. It is a string.
type CheckResult = cluster.CheckResult

// The results of a check.
const (
	CheckPassed  = cluster.Passed
	CheckFailed  = cluster.Failed
	CheckSkipped = cluster.Skipped
)
