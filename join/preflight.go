package join

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/report"
)

// PreflightConfig describes an agent that has yet to start, by its Node and
// Configured settings, and the Targets that it will join.
type PreflightConfig = preflight.Config

// Clearance is the result of [Preflight]. Its fields are those of preflight's
// JSON, which docs/preflight.md explains, and its method ExitCode gives 0 or 78.
type Clearance = report.Clearance

// Preflight looks at the LAN pools that an agent will join by itself, before it
// starts: through its retry_join, a written file, and its Serf snapshot. Only harm
// that was seen is an error. What is down, unreadable or cut short by ctx is a
// warning at most, and so is a bug. Unless Starting is set, it changes nothing.
func Preflight(ctx context.Context, config PreflightConfig) Clearance {
	return preflight.Run(ctx, config, probe.Host{})
}
