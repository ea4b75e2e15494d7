package round

import (
	"context"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// Doctor examines the joiner's agent, which the caller gives again with the further methods that this takes.
func (j *Joiner) Doctor(ctx context.Context, agent cluster.Examinable) report.Diagnosis {
	return checks.Doctor(ctx, checks.DoctorConfig{
		Config: j.config.ForChecks(), Agent: agent, Gone: j.config.Gone, Explain: j.explainWith,
	})
}

// ForChecks gives the settings that doctor and survey share with the rounds.
func (c *Config) ForChecks() checks.Config {
	return checks.Config{
		Pool: c.Pool, Targets: c.Targets, Port: c.Port, GossipKeyFile: c.GossipKeyFile,
		Profile: c.Profile, Resolver: c.Resolver, Network: c.Network,
	}
}

// explainWith is Explain with the token and the look-ups that doctor has settled on.
func (j *Joiner) explainWith(
	ctx context.Context, agent cluster.Agent, targets []discover.Target, resolver observe.Resolver,
) report.Report {
	usual := j.config
	defer func() { j.config = usual }()
	j.config.Agent, j.config.Targets, j.config.Resolver = agent, targets, resolver
	j.config.Ready, j.config.OnRound = false, nil
	return j.Explain(ctx)
}
