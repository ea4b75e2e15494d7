package join

import "github.com/consul-join/consul-join/join/internal/cluster"

// Finding is one thing that is wrong, with its evidence and its fix. Text from
// DNS or Consul passes through as it is, so escape it for a terminal.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"` // the nodes, addresses or datacenter that it is about
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
}

// Check is one thing that was tried.
type Check struct {
	Name   string      `json:"name"`
	Result CheckResult `json:"result"`
	// Detail has what was seen, the codes that it found, or what would let it run.
	Detail string `json:"detail"`
}

// Code is the stable name of a finding. It is a string, and docs/doctor.md
// explains each. A [Reason] for which a join is refused or fails is a code too.
type Code = cluster.Code

// The codes that are no reasons.
const (
	CodeUDPBlocked           = cluster.CodeUDPBlocked
	CodeTCPBlocked           = cluster.CodeTCPBlocked
	CodeLargePacketsLost     = cluster.CodeLargePacketsLost
	CodeAdvertiseUnreachable = cluster.CodeAdvertiseUnreachable
	CodeMemberUnreachable    = cluster.CodeMemberUnreachable
	CodeRPCUnreachable       = cluster.CodeRPCUnreachable
	CodeRPCTLS               = cluster.CodeRPCTLS
	CodeCertificateExpiring  = cluster.CodeCertificateExpiring

	CodeNoServers         = cluster.CodeNoServers
	CodeAwaitingServers   = cluster.CodeAwaitingServers
	CodeBootstrapConflict = cluster.CodeBootstrapConflict
	CodeQuorumLost        = cluster.CodeQuorumLost
	CodeNoLeader          = cluster.CodeNoLeader
	CodeSplitBrain        = cluster.CodeSplitBrain
	CodeServerNotInRaft   = cluster.CodeServerNotInRaft

	CodeNodeIDMismatch    = cluster.CodeNodeIDMismatch
	CodeNotRegistered     = cluster.CodeNotRegistered
	CodeTokenCannotRejoin = cluster.CodeTokenCannotRejoin

	CodeAgentNotRunning     = cluster.CodeAgentNotRunning
	CodeServerTooOld        = cluster.CodeServerTooOld
	CodeAwaitingCertificate = cluster.CodeAwaitingCertificate
)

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

func exportedFindings(found []cluster.Finding) []Finding {
	findings := make([]Finding, len(found))
	for i, f := range found {
		findings[i] = Finding(f)
	}
	return findings
}

func exportedChecks(made []cluster.Check) []Check {
	checks := make([]Check, len(made))
	for i, c := range made {
		checks[i] = Check(c)
	}
	return checks
}
