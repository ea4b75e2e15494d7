package join

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/round"
)

// The defaults for [Config]'s timing.
const (
	DefaultBackoffMin = round.DefaultBackoffMin
	DefaultBackoffMax = round.DefaultBackoffMax
	DefaultInterval   = round.DefaultInterval
)

// Config says which agent to join to what. It needs a Profile or an Agent.
type Config struct {
	Policy
	// Profile, from [agent.Find], has what the agent's API does not show, such as the gossip key and the TLS
	// files for the servers' RPC port. Without it an encrypted pool may be joined unread.
	Profile *agent.Profile
	// Agent is the way to the agent's API. Nil makes one from the profile.
	Agent *Client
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
	// Gone names servers that will never return, by node name, node ID or address. With that
	// word, [Joiner.Doctor] offers the recovery of a lost quorum although they are silent.
	Gone []string

	BackoffMin time.Duration // the first wait after a failed round
	BackoffMax time.Duration // the longest
	RetryMax   int           // Ensure makes this many rounds after the first; zero is no limit
	Interval   time.Duration // between Watch's rounds while joined

	// OnRound, if set, is called with the report of each round of Ensure and Watch.
	OnRound func(Report)

	Resolver Resolver // nil means a zero discover.Resolver
}

// Resolver turns a target into addresses. [discover.Resolver] is the real one.
type Resolver interface {
	Resolve(ctx context.Context, target discover.Target) discover.Result
}

// fillFromProfile gives c a client and targets, where it has none. It returns the client if it made one.
func (c *Config) fillFromProfile(ctx context.Context) (made *Client, err error) {
	if c.Profile == nil {
		return nil, nil //nolint:nilnil // there is nothing to make one from
	}
	if len(c.Targets) == 0 {
		c.Targets = c.Profile.RetryJoin.Targets
		if c.Pool == WAN {
			c.Targets = c.Profile.RetryJoinWAN.Targets
		}
	}
	if c.Agent == nil {
		made, err = NewClientFor(ctx, c.Profile, ClientConfig{})
		c.Agent = made
	}
	return made, err
}

func (c *Config) forRounds() round.Config {
	return round.Config{
		Policy: c.Policy, Agent: c.Agent.agent(), Targets: c.Targets, Port: c.Port, GossipKeyFile: c.GossipKeyFile,
		Ready: c.Ready, KeepRefusals: c.KeepRefusals, Profile: orEmpty(c.Profile), OnRound: c.OnRound, Resolver: c.Resolver,
		BackoffMin: c.BackoffMin, BackoffMax: c.BackoffMax, RetryMax: c.RetryMax, Interval: c.Interval, Gone: c.Gone,
	}
}

func orEmpty(profile *agent.Profile) agent.Profile {
	if profile == nil {
		return agent.Profile{}
	}
	return *profile
}

// Joiner applies the join rule to one agent and pool. Its methods share what
// it has learnt of addresses, so call them one at a time; only [Joiner.Wake]
// may be called beside the others.
type Joiner struct {
	rounds *round.Joiner
	client *Client
	// ownsClient is set where that was made from the profile.
	ownsClient bool
}

// New checks a configuration. Its error is an [*Error].
func New(config Config) (*Joiner, error) { return NewContext(context.Background(), config) }

// NewContext is [New], and gives up on a key file that has not ended when ctx
// does. The joiner outlives ctx.
func NewContext(ctx context.Context, config Config) (*Joiner, error) {
	made, err := config.fillFromProfile(ctx)
	if err != nil {
		return nil, err
	}
	rounds, err := round.New(ctx, config.forRounds())
	if err != nil {
		return nil, err
	}
	return &Joiner{rounds, config.Agent, made != nil}, nil
}

// Close releases the idle connections of a client that the joiner made from its profile.
func (j *Joiner) Close() {
	if j.ownsClient {
		j.client.Close()
	}
}

// Check says whether the agent is joined. It makes one round, and never joins.
func (j *Joiner) Check(ctx context.Context) Report { return j.rounds.Check(ctx) }

// Explain is Check, but it looks at every address and fills in the report's Plan.
func (j *Joiner) Explain(ctx context.Context) Report { return j.rounds.Explain(ctx) }

// Resolve gives the targets' addresses, and contacts none of them.
func (j *Joiner) Resolve(ctx context.Context) Report { return j.rounds.Resolve(ctx) }

// Ensure joins the agent if it needs it, and verifies the result. It retries
// with backoff until the agent is joined (and ready, if asked), a failure proves
// permanent, the rounds run out or ctx ends. It then reports the last round that finished.
func (j *Joiner) Ensure(ctx context.Context) Report { return j.rounds.Ensure(ctx) }

// Watch keeps the agent joined until ctx ends. No failure stops it: each round
// is reported to [Config.OnRound]. It returns the last round that finished.
//
// reload, if not nil, is called before each round but the first. It returns a
// new configuration, or nil to keep the one in use. If it fails, the old
// configuration stays and the round carries a warning.
func (j *Joiner) Watch(ctx context.Context, reload func() (*Config, error)) Report {
	if reload == nil {
		return j.rounds.Watch(ctx, nil)
	}
	return j.rounds.Watch(ctx, func() (*round.Config, error) {
		given, err := reload()
		if given == nil || err != nil {
			return nil, err
		}
		config := *given
		made, err := config.fillFromProfile(ctx)
		if err != nil {
			return nil, err
		}
		if config.Agent != nil { // or the rounds refuse the configuration
			j.Close()
			j.client, j.ownsClient = config.Agent, made != nil
		}
		return new(config.forRounds()), nil
	})
}

// Wake makes Watch start a round as soon as the one under way has ended. Unless
// [Config.KeepRefusals] is set, it also forgets which addresses it has refused.
func (j *Joiner) Wake() { j.rounds.Wake() }
