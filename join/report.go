package join

import "github.com/consul-join/consul-join/join/internal/cluster"

// Report is the result of a run, or of one round of it. Its fields are those of
// the command's JSON, which docs/commands.md explains: Joined, Confirmed, Ready,
// Changed, Reason, Message, Hint, Warnings, Agent, Targets, Findings and others.
// Its method Err returns nil for a success, and otherwise an [*Error].
type Report = cluster.Report

type (
	// AgentReport is the local agent, in a [Report].
	AgentReport = cluster.AgentReport
	// TargetReport is what one target resolved to, in a [Report].
	TargetReport = cluster.TargetReport
	// AddressReport is what was found at one address, in a [Report].
	AddressReport = cluster.AddressReport
	// Attempt is one join that the agent was asked to make, in a [Report].
	Attempt = cluster.Attempt
)

// Error is a failure: its Reason, its Message, and a Hint at the next step.
type Error = cluster.Error

// State is what the join rule made of an address. It is a string.
type State = cluster.State

// The states of an address.
const (
	StateSelf        = cluster.StateSelf        // this agent; on the WAN, its datacenter
	StateMember      = cluster.StateMember      // another alive member
	StatePeer        = cluster.StatePeer        // a Raft peer
	StateAlias       = cluster.StateAlias       // another way into the agent's own pool
	StateWayBack     = cluster.StateWayBack     // it leads back to this agent
	StateJoinable    = cluster.StateJoinable    // a join is needed, and is safe
	StateRefused     = cluster.StateRefused     // a join would fail or do harm
	StateUnreachable = cluster.StateUnreachable // the dial or the join failed
	StateWaiting     = cluster.StateWaiting     // it answers, but is not to be joined yet
	StateUnchecked   = cluster.StateUnchecked   // there was no need, or no time, to look
	StateDropped     = cluster.StateDropped     // outside the allowed networks
)
