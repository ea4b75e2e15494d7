package join

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/report"
)

// DefaultPreflightTimeout is the default for [PreflightConfig.Timeout].
const DefaultPreflightTimeout = preflight.DefaultTimeout

// PreflightConfig describes an agent that has yet to start. The zero value vets this host's agent.
type PreflightConfig struct {
	// Profile is the agent's, from [agent.Find] with BeforeStart. Nil finds it.
	Profile *agent.Profile
	// Targets are vetted as if they were in the profile's retry_join.
	Targets []discover.Target
	// Offered are targets that Consul does not dial by itself: the caller joins
	// them, or gives the agent the Clearance's Addresses.
	Offered []discover.Target
	// Starting says that the caller starts the agent next, so that a member whose
	// address is now another cluster's may be taken out of its Serf snapshot.
	Starting bool
	// Rewrites says that the caller replaces the profile's JoinFile, if the Clearance has Addresses.
	Rewrites bool
	// Port is for targets without one. Zero means the agent's own gossip port.
	Port uint16
	// GossipKeyFile is used where the agent's own key is not known.
	GossipKeyFile string
	// AllowMerge makes a meeting of two clusters a warning, and WarnOnly every finding.
	AllowMerge, WarnOnly bool
	// Timeout is the longest wait for an address that accepts the connection. It starts
	// again if this host itself stalls, which a deadline of the context does not.
	Timeout time.Duration

	Resolver Resolver // nil means a zero discover.Resolver
}

// Clearance is the result of [Preflight]. Its fields are those of preflight's
// JSON, which docs/preflight.md explains, and its method ExitCode gives 0 or 78.
type Clearance = report.Clearance

// Preflight looks at the LAN pools that an agent will join by itself, before it
// starts: through its retry_join, a written file, and its Serf snapshot. Only harm
// that was seen is an error. What is down, unreadable or cut short by ctx is a
// warning at most, and so is a bug. Unless Starting is set, it changes nothing.
//
// Where the agent's configuration was not found or not read, nothing keeps it
// from starting, and the result's Unvetted says so.
func Preflight(ctx context.Context, c PreflightConfig) report.Clearance {
	if c.Profile == nil {
		c.Profile = findBeforeStart(ctx, cmp.Or(c.Timeout, DefaultPreflightTimeout))
	}
	return preflight.Run(ctx, preflight.Config{
		Profile: *c.Profile, Targets: c.Targets, Offered: c.Offered, Starting: c.Starting, Rewrites: c.Rewrites,
		Port: c.Port, GossipKeyFile: c.GossipKeyFile, AllowMerge: c.AllowMerge, WarnOnly: c.WarnOnly,
		Timeout: c.Timeout, Resolver: c.Resolver,
	}, observe.Host{})
}

func findBeforeStart(ctx context.Context, patience time.Duration) *agent.Profile {
	ctx, cancel := uninterruptible.WithPatience(ctx, patience)
	defer cancel()
	profile, err := agent.Find(ctx, agent.Options{BeforeStart: true})
	if err != nil {
		return &agent.Profile{Coverage: agent.SomeFiles, Unread: []error{err}}
	}
	return profile
}
