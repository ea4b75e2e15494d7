package join

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/gossip"
	"github.com/consul-join/consul-join/join/internal/rule"
)

// The defaults for [Config]'s timing.
const (
	DefaultBackoffMin = 100 * time.Millisecond
	DefaultBackoffMax = 10 * time.Second
	DefaultInterval   = 10 * time.Second
)

// Config says which agent to join to what. Only Agent is required.
type Config struct {
	Policy
	Agent Agent
	// Targets are where to join. With none, the agent's own retry_join is used.
	Targets []discover.Target
	// Port is for targets without one. Zero means the agent's own gossip port.
	Port uint16
	// GossipKeyFile holds a base64 key or a Consul keyring, for reading an
	// encrypted pool. It is read again in each round that needs it.
	GossipKeyFile string
	// Ready makes a leader that answers through the agent a condition of
	// success. It never delays or prevents a join.
	Ready bool
	// KeepRefusals keeps [Joiner.Wake] from forgetting what was refused.
	KeepRefusals bool
	// Configured stands in for what the running agent does not say.
	Configured Configured

	BackoffMin time.Duration // the first wait after a failed round
	BackoffMax time.Duration // the longest
	RetryMax   int           // Ensure makes this many rounds after the first; zero is no limit
	Interval   time.Duration // between Watch's rounds while joined

	// OnRound, if set, is called with the report of each round of Ensure and Watch.
	OnRound func(Report)

	Resolver Resolver    // nil means a zero discover.Resolver
	Network  Network     // nil means this host's
	Random   rand.Source // for jitter and shuffling; nil means a fresh one
}

// Resolver turns a target into addresses. [discover.Resolver] is the real one.
type Resolver interface {
	Resolve(ctx context.Context, target discover.Target) discover.Result
}

// Joiner applies the join rule to one agent and pool. Its methods share what
// it has learnt of addresses, so call them one at a time; only [Joiner.Wake]
// may be called beside the others.
type Joiner struct {
	config Config
	keys   *gossip.KeySource
	random *rand.Rand
	memory *rule.Memory
	wake   chan struct{}

	lastJoin time.Time // of the last join that succeeded
}

// New checks a configuration. Its error is an [*Error].
func New(config Config) (*Joiner, error) { return NewContext(context.Background(), config) }

// NewContext is [New], and gives up on a key file that has not ended when ctx
// does. The joiner outlives ctx.
func NewContext(ctx context.Context, config Config) (*Joiner, error) {
	j := &Joiner{memory: rule.NewMemory(), wake: make(chan struct{}, 1)}
	if err := j.configure(ctx, config); err != nil {
		return nil, (*Error)(err)
	}
	return j, nil
}

func (j *Joiner) configure(ctx context.Context, c Config) *cluster.Error {
	c.BackoffMax = cmp.Or(c.BackoffMax, max(DefaultBackoffMax, c.BackoffMin))
	c.BackoffMin = cmp.Or(c.BackoffMin, min(DefaultBackoffMin, c.BackoffMax))
	c.Interval = cmp.Or(c.Interval, DefaultInterval)
	switch {
	case c.Agent == nil:
		return cluster.Fail(ReasonUsage, "no agent was given")
	case c.BackoffMin < 0 || c.Interval < 0 || c.RetryMax < 0 || c.Require < RequireServer:
		return cluster.Fail(ReasonUsage, "waits and counts can't be negative")
	case c.BackoffMin > c.BackoffMax:
		return cluster.Fail(ReasonUsage, "the first backoff (%s) is longer than the longest (%s)", c.BackoffMin, c.BackoffMax).
			WithHint("lower --backoff-min, or raise --backoff-max")
	case len(c.Targets) > discover.MaxTargets:
		return cluster.Fail(ReasonUsage, "%d targets are past the limit of %d", len(c.Targets), discover.MaxTargets)
	}
	keys, err := gossip.NewKeySource(ctx, c.GossipKeyFile, c.Configured.DataDir, c.Configured.Encrypt)
	if err != nil {
		return err
	}

	if c.Resolver == nil {
		c.Resolver = &discover.Resolver{}
	}
	if c.Network == nil {
		c.Network = hostNetwork{rpc: c.Configured.RPC}
	}
	if c.Random == nil {
		c.Random = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	j.config, j.keys, j.random = c, keys, rand.New(c.Random)
	return nil
}

func (j *Joiner) newBackoff() backoff {
	return backoff{min: j.config.BackoffMin, max: j.config.BackoffMax}
}
