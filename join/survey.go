package join

import (
	"context"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// SurveyConfig says where a [Survey] starts. It needs Targets, an Agent or a Profile.
type SurveyConfig struct {
	Pool    Pool
	Targets []discover.Target
	// Agent, if set, is asked for its gossip port and its keyring. With no
	// targets, the survey starts from it and its retry_join.
	Agent *Client
	// Port is for targets without one. Zero means the agent's, or else the usual one.
	Port uint16
	// GossipKeyFile holds a base64 key or a Consul keyring.
	GossipKeyFile string
	// Profile has an agent's gossip key and TLS files. Without it, servers that use TLS are not asked about
	// Raft. With no targets, it stands in for Agent.
	Profile *agent.Profile

	// Reach pings every alive member, at most [SurveyPingRate] a second, and has
	// each server probe each other server of its pool.
	Reach bool
	// OnProgress, if set, is called often, one call at a time, and must be quick.
	OnProgress func(SurveyProgress)

	Resolver Resolver // nil means a zero discover.Resolver
}

// SurveyPingRate is the most probes that a [Survey] starts in a second.
const SurveyPingRate = checks.SurveyPingRate

// SurveyReport is the result of [Survey]. Its fields are those of survey's JSON,
// which docs/survey.md explains, and its method ExitCode gives survey's.
type SurveyReport = report.SurveyReport

type (
	// PoolReport is a group of agents that gossip with each other, in a [SurveyReport].
	PoolReport = report.PoolReport
	// MemberCounts has the members of a pool by status.
	MemberCounts = report.MemberCounts
	// ServerReport is a server or a Raft peer of a pool.
	ServerReport = report.ServerReport
	// ReachReport is what came of a pool's pings.
	ReachReport = report.ReachReport
	// SilentMemberReport is a member that is listed as alive, and answered no ping.
	SilentMemberReport = report.SilentMemberReport
	// PathReport is what came of one server probing another.
	PathReport = report.PathReport
	// PathState says whether one server reaches another.
	PathState = report.PathState
	// SurveyProgress counts a survey's looks, calls and probes.
	SurveyProgress = report.SurveyProgress
)

// The states of a path from one server to another.
const (
	PathOK      = report.PathOK
	PathLost    = report.PathLost    // the probe got no answer
	PathFailed  = report.PathFailed  // the server has marked the other as failed
	PathUntried = report.PathUntried // the server did not answer this host, or does not list the other
)

// Survey shows the pools that the targets lead to, as they look from this host.
// It needs no agent and no token, never joins, and never makes two pools aware
// of each other. What ctx cuts short is skipped.
func Survey(ctx context.Context, c SurveyConfig) SurveyReport {
	if c.Profile != nil && c.Agent == nil && len(c.Targets) == 0 {
		// Without a client, the survey says that it has nowhere to start.
		c.Agent, _ = NewClientFor(ctx, c.Profile, ClientConfig{})
		if c.Agent != nil {
			defer c.Agent.Close()
		}
	}
	return checks.Survey(ctx, checks.SurveyConfig{
		Config: checks.Config{
			Pool: c.Pool, Targets: c.Targets, Port: c.Port, GossipKeyFile: c.GossipKeyFile,
			Profile: orEmpty(c.Profile), Resolver: c.Resolver, Network: observe.Host{},
		},
		Agent: c.Agent.agent(), Reach: c.Reach, OnProgress: c.OnProgress,
	})
}
