package join

import "github.com/consul-join/consul-join/join/report"

// Finding is one thing that is wrong: its Code and Severity, the Subject that it
// is about, a Message with the evidence, and a Fix.
type Finding = report.Finding

// RecoveryPeer is one entry of the file raft/peers.json.
type RecoveryPeer = report.RecoveryPeer

// Check is one thing that was tried: its Name, its Result, and a Detail.
type Check = report.Check

// Code is the stable name of a finding. It is a string, and each [Reason] is one too.
type Code = report.Code

// CodeInfo explains a Code: its usual Severity, the codes that it is HiddenBy, its Causes and its Fix.
type CodeInfo = report.CodeInfo

// Codes gives the table of every finding and every reason.
func Codes() []CodeInfo { return report.Codes() }

// Severity says whether something is broken now. It is a string.
type Severity = report.Severity

// The severities.
const (
	SeverityError   = report.SeverityError
	SeverityWarning = report.SeverityWarning
)

// CheckResult says how a check ended. It is a string.
type CheckResult = report.CheckResult

// The results of a check.
const (
	CheckPassed  = report.Passed
	CheckFailed  = report.Failed
	CheckSkipped = report.Skipped
)
