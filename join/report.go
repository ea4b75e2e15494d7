package join

import "github.com/consul-join/consul-join/join/report"

// Report is the result of a run, or of one round of it. Its fields are those of
// the command's JSON, which docs/commands.md explains: Joined, Confirmed, Ready,
// Changed, Reason, Message, Hint, Warnings, Agent, Targets, Findings and others.
// Its method Err returns nil for a success, and otherwise an [*Error].
type Report = report.Report

type (
	// AgentReport is the local agent, in a [Report].
	AgentReport = report.AgentReport
	// TargetReport is what one target resolved to, in a [Report].
	TargetReport = report.TargetReport
	// AddressReport is what was found at one address, in a [Report].
	AddressReport = report.AddressReport
	// Attempt is one join that the agent was asked to make, in a [Report].
	Attempt = report.Attempt
)

// Error is a failure: its Reason, its Message, and a Hint at the next step.
type Error = report.Error

// State is what the join rule made of an address. It is a string.
type State = report.State

// The states of an address.
const (
	StateSelf        = report.StateSelf        // this agent; on the WAN, its datacenter
	StateMember      = report.StateMember      // another alive member
	StatePeer        = report.StatePeer        // a Raft peer
	StateAlias       = report.StateAlias       // another way into the agent's own pool
	StateWayBack     = report.StateWayBack     // it leads back to this agent
	StateJoinable    = report.StateJoinable    // a join is needed, and is safe
	StateRefused     = report.StateRefused     // a join would fail or do harm
	StateUnreachable = report.StateUnreachable // the dial or the join failed
	StateWaiting     = report.StateWaiting     // it answers, but is not to be joined yet
	StateUnchecked   = report.StateUnchecked   // there was no need, or no time, to look
	StateDropped     = report.StateDropped     // outside the allowed networks
)
