package join

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Diagnosis is the result of [Joiner.Doctor]. Its fields are those of doctor's
// JSON, which docs/doctor.md explains, and its method ExitCode gives doctor's.
// Its method Muting is --mute.
type Diagnosis = report.Diagnosis

// AgentLog is the end of what an agent has complained of: its Source and its Lines.
type AgentLog = report.AgentLog

// Definition is a service or a check in an agent's files, for [NodeSettings].
type Definition = cluster.Definition

// Doctor says whether the agent really works, and if not, why. It needs no
// targets, never joins, and goes on where the agent's API is closed. node is
// nil where the agent's files were not read. What ctx cuts short is skipped.
func (j *Joiner) Doctor(ctx context.Context, node *NodeSettings) Diagnosis {
	return j.rounds.Doctor(ctx, j.agent.api, node)
}
