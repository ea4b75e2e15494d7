package join

import (
	"context"

	"github.com/consul-join/consul-join/join/report"
)

// Diagnosis is the result of [Joiner.Doctor]. Its fields are those of doctor's
// JSON, which docs/doctor.md explains, and its method ExitCode gives doctor's.
// Its method Muting is --mute.
type Diagnosis = report.Diagnosis

// AgentLog is the end of what an agent has complained of: its Source and its Lines.
type AgentLog = report.AgentLog

// Doctor says whether the agent really works, and if not, why. It needs no
// targets, never joins, and goes on where the agent's API is closed. Without
// [Config.Profile] it can't examine the agent's files or its host. What ctx cuts short is skipped.
func (j *Joiner) Doctor(ctx context.Context) Diagnosis {
	return j.rounds.Doctor(ctx, j.client.api)
}
