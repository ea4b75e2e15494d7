package join

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/inspect"
)

// Diagnosis is the result of [Joiner.Doctor]. Its fields are those of doctor's
// JSON, which docs/doctor.md explains, and its method ExitCode gives doctor's.
type Diagnosis = inspect.Diagnosis

// Doctor says whether the agent really works, and if not, why. It needs no
// targets, never joins, and goes on where the agent's API is closed. node is
// nil where the agent's files were not read. What ctx cuts short is skipped.
func (j *Joiner) Doctor(ctx context.Context, node *NodeSettings) Diagnosis {
	return inspect.Doctor(ctx, j.rounds, node)
}
