package join

import (
	"context"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// Condition is a state of the agent's pool. Every part must hold at once, and
// only alive members count, the agent among them. The zero value holds as soon
// as the agent's API answers.
type Condition struct {
	Pool        report.Pool
	Members     int      // at least this many
	Servers     int      // at least this many
	Nodes       []string // by name; on the WAN, with or without the datacenter
	Datacenters []string // each has a member; for the WAN
	Leader      bool     // the agent's own datacenter has one
	// Voters asks for that many servers of the agent's own datacenter that vote,
	// hear from the leader and are level with its log. On a client it needs operator:read.
	Voters int
	// CaughtUp asks that the agent itself be such a server.
	CaughtUp bool
	// SafeToStop asks that such servers make a quorum without the agent. It always holds for a client.
	SafeToStop bool
	// Without names servers that must be neither Raft peers nor alive members.
	Without []string
	// Profile says how the agent calls the servers. Under TLS, Voters, CaughtUp and SafeToStop need it.
	Profile *agent.Profile
}

// Wait blocks until a condition holds or ctx ends, and never joins. The
// report's Joined says whether it held. progress, if not nil, is called after
// each poll.
func Wait(ctx context.Context, client *Client, c Condition, progress func(report.Report)) report.Report {
	if client == nil {
		return report.Fail(report.CodeUsage, "there is no Client to ask").Report()
	}
	api := client.api
	if c.SafeToStop || c.CaughtUp {
		api = withTokenThatReadsAgent(ctx, api)
	}
	config := await.Config{
		Agent: api, Network: observe.Host{}, RPC: orEmpty(c.Profile).RPC, OnPoll: progress,
	}
	return await.Wait(ctx, config, await.Condition{
		Pool: c.Pool, Members: c.Members, Servers: c.Servers, Voters: c.Voters,
		Nodes: c.Nodes, Datacenters: c.Datacenters, Without: c.Without,
		Leader: c.Leader, CaughtUp: c.CaughtUp, SafeToStop: c.SafeToStop,
	})
}

// withTokenThatReadsAgent falls back on the agent's own token where the recovery
// token in its files is newer than the agent. A token that the caller gave is kept.
func withTokenThatReadsAgent(ctx context.Context, api *consulapi.Client) *consulapi.Client {
	tokens := api.Tokens(ctx)
	if tokens.Given != "" || tokens.Recovery == "" {
		return api
	}
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	reader, err := api.TryTokens([]string{tokens.Recovery, tokens.Agent}, func(api *consulapi.Client) error {
		_, err := api.Self(ctx)
		return err
	})
	if err != nil {
		return api
	}
	return reader
}
