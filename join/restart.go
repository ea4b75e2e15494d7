package join

import (
	"context"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/restart"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// RestartConfig says which agent to restart, and how. The zero value restarts this host's agent through systemd.
type RestartConfig struct {
	// Profile is the agent, from [agent.Find]. Nil finds this host's.
	Profile *agent.Profile
	// Client overrides the profile, as for [NewClientFor]. Its token is tried
	// for the lock and for the transfer of leadership, and then the agent's own.
	Client ClientConfig
	// Program restarts the agent, or starts one that is not running. Nil runs systemctl restart of the
	// agent's unit. If its error has a method ExitCode, as [os/exec.ExitError] does, the result keeps that code.
	Program func(context.Context) error
	// NoLock is for a caller that already takes the servers one at a time.
	NoLock bool
	// OnProgress, if set, is called as each step begins, and with each look at what that step waits for.
	OnProgress func(report.RestartResult)
}

// Restart restarts this host's agent without an outage. It may be called on every server at once. It:
//
//  1. checks the agent's next start, and stops nothing if that would fail or do harm;
//  2. takes its turn, with Consul's lock at consul-join/restart;
//  3. waits until every voter is level with a leader that commits, and the cluster can spare this one;
//  4. hands leadership over, if it leads;
//  5. runs the program, and waits until a new agent runs, is joined and has caught up.
//
// A client, the only voter of a cluster and an agent that is not running skip steps 2 to 4.
// It waits for as long as ctx allows, and then reports what it was waiting for.
func Restart(ctx context.Context, config RestartConfig) report.RestartResult {
	profile := config.Profile
	if profile == nil {
		var options agent.Options
		if config.Client.Address != "" {
			options.Address, _ = ParseAgentAddress(config.Client.Address) // NewClientFor reports a bad one
		}
		profile, _ = agent.Find(ctx, options) // only ConfigDirs can make it fail
	}
	firstAddress := profile.AddressInUse()
	connect := func(ctx context.Context, profile *agent.Profile) (*consulapi.Client, error) {
		overrides := config.Client
		if address := profile.AddressInUse(); address != firstAddress {
			overrides.Address = address // the restart has moved the API
		}
		client, err := NewClientFor(ctx, profile, overrides)
		if err != nil {
			return nil, err
		}
		return client.api, nil
	}
	return restart.Run(ctx, restart.Config{
		Profile: profile, Connect: connect, Program: config.Program, NoLock: config.NoLock, OnProgress: config.OnProgress,
	})
}
