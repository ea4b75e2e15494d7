package cluster

// Code is the stable name of a finding. docs/doctor.md explains each. A
// [Reason] for which a join is refused or fails is a code too.
type Code string

// The codes that are no reasons.
const (
	CodeUDPBlocked           Code = "udp_blocked"
	CodeTCPBlocked           Code = "tcp_blocked"
	CodeLargePacketsLost     Code = "large_packets_lost"
	CodeAdvertiseUnreachable Code = "advertise_unreachable"
	CodeMemberUnreachable    Code = "member_unreachable"
	CodeRPCUnreachable       Code = "rpc_unreachable"
	CodeRPCTLS               Code = "rpc_tls"
	CodeCertificateExpiring  Code = "certificate_expiring"

	CodeNoServers         Code = "no_servers"
	CodeAwaitingServers   Code = "awaiting_servers"
	CodeBootstrapConflict Code = "bootstrap_conflict"
	CodeQuorumLost        Code = "quorum_lost"
	CodeNoLeader          Code = "no_leader"
	CodeSplitBrain        Code = "split_brain"
	CodeServerNotInRaft   Code = "server_not_in_raft"

	CodeNodeIDMismatch    Code = "node_id_mismatch"
	CodeNotRegistered     Code = "not_registered"
	CodeTokenCannotRejoin Code = "token_cannot_rejoin"

	CodeAgentNotRunning     Code = "agent_not_running"
	CodeServerTooOld        Code = "server_too_old"
	CodeAwaitingCertificate Code = "awaiting_certificate"
)

// Severity says whether something is broken now.
type Severity string

// The severities.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Finding is join.Finding, which explains its fields.
type Finding struct {
	Code     Code
	Severity Severity
	Subject  string
	Message  string
	Fix      string
}

// CheckResult says how a check ended.
type CheckResult string

// The results of a check.
const (
	Passed  CheckResult = "passed"
	Failed  CheckResult = "failed"
	Skipped CheckResult = "skipped"
)

// Check is join.Check, which explains its fields.
type Check struct {
	Name   string
	Result CheckResult
	Detail string
}
