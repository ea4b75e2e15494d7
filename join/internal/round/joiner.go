// Package round makes the rounds of check, ensure and watch: it gathers what the rule asks for, and does what it
// decides.
package round

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// The defaults for [Config]'s timing.
const (
	DefaultBackoffMin = 100 * time.Millisecond
	DefaultBackoffMax = 10 * time.Second
	DefaultInterval   = 55 * time.Second
)

// Config is join.Config, which explains its fields, with what the simulation replaces.
type Config struct {
	policy.Policy
	Agent               cluster.Agent
	Targets             []discover.Target
	Port                uint16
	GossipKeyFile       string
	Ready, KeepRefusals bool
	Gone                []string
	Profile             agent.Profile

	BackoffMin, BackoffMax, Interval time.Duration
	RetryMax                         int
	OnRound                          func(report.Report)

	Resolver observe.Resolver // nil means a zero discover.Resolver
	Network  observe.Network  // nil means this host's
	Random   rand.Source      // for jitter and shuffling; nil means a fresh one
}

// Joiner applies the join rule to one agent and pool. Its methods share what
// it has learnt of addresses, so call them one at a time; only [Joiner.Wake]
// may be called beside the others.
type Joiner struct {
	config Config
	random *rand.Rand
	memory *rule.Memory
	wake   chan struct{}

	lastJoin time.Time // of the last join that succeeded
}

// New checks a configuration, and gives up on a key file that has not ended when ctx does.
func New(ctx context.Context, config Config) (*Joiner, error) {
	j := &Joiner{memory: rule.NewMemory(), wake: make(chan struct{}, 1)}
	if err := j.configure(config); err != nil {
		return nil, err
	}
	// Later, a key file that is missing for a while is only worth a warning.
	if _, err := gossip.ReadKeyFile(ctx, config.GossipKeyFile); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Joiner) configure(c Config) *report.Error {
	c.BackoffMax = cmp.Or(c.BackoffMax, max(DefaultBackoffMax, c.BackoffMin))
	c.BackoffMin = cmp.Or(c.BackoffMin, min(DefaultBackoffMin, c.BackoffMax))
	c.Interval = cmp.Or(c.Interval, DefaultInterval)
	switch {
	case c.Agent == nil:
		return report.Fail(report.CodeUsage, "no agent was given")
	case c.BackoffMin < 0 || c.Interval < 0 || c.RetryMax < 0 || c.Require < policy.RequireServer:
		return report.Fail(report.CodeUsage, "waits and counts can't be negative")
	case c.BackoffMin > c.BackoffMax:
		return report.Fail(report.CodeUsage, "the BackoffMin option (%s) is longer than the BackoffMax option (%s)",
			c.BackoffMin, c.BackoffMax).
			WithHint("lower the BackoffMin option, or raise the BackoffMax option")
	case len(c.Targets) > discover.MaxTargets:
		return report.Fail(report.CodeUsage, "%d targets are past the limit of %d", len(c.Targets), discover.MaxTargets)
	}

	if c.Resolver == nil {
		c.Resolver = &discover.Resolver{}
	}
	if c.Network == nil {
		c.Network = observe.Host{}
	}
	if c.Random == nil {
		c.Random = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	j.memory.Interval = c.Interval
	j.config, j.random = c, rand.New(c.Random)
	return nil
}

func (j *Joiner) newBackoff() backoff {
	return backoff{min: j.config.BackoffMin, max: j.config.BackoffMax}
}
