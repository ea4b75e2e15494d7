package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/internal/filestate"
	"github.com/consul-join/consul-join/internal/uninterruptible"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

// noLimit stands for --timeout 0.
const noLimit = 365 * 24 * time.Hour

// vetting is what came of a preflight.
type vetting struct {
	join.Clearance
	// Changed is set where --write replaced its file.
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings"`

	profile *agent.Profile
	// targets are those of the arguments, or else of the variable.
	targets []discover.Target
}

func (v *vetting) warnf(format string, args ...any) {
	v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...))
}

// vet can't fail, and ends even on a dead mount, since a boot waits for it. Each step has
// the timeout to itself, so that neither a slow one nor a stalled host costs the verdict.
func (in *invocation) vet(ctx context.Context, timeout time.Duration, typed []discover.Target) *vetting {
	timeout = cmp.Or(timeout, noLimit)
	v := &vetting{Warnings: []string{}, targets: typed}
	in.readAgent(ctx, timeout, v)
	if len(typed) == 0 {
		var err error
		v.targets, err = discover.ParseEach(discover.Parse, in.getenv(targetsVariable))
		if err != nil {
			v.warnf("%v", badTargets(err, targetsVariable))
		}
	}

	config := in.preflightConfig(v, timeout)
	config.Rewrites = v.profile.JoinFile != "" && in.writeFile != "" && filestate.Same(in.writeFile, v.profile.JoinFile)
	v.Clearance = join.Preflight(ctx, config)
	if in.writeFile == "" || !v.Clear {
		return v
	}
	if len(v.Addresses) == 0 {
		v.warnf("%s was left as it is, since there is no address to put in it", in.writeFile)
		return v
	}
	var err error
	v.Changed, err = writeJoinFile(ctx, timeout, v.joinFile(), in.writeFile)
	if err != nil {
		v.warnf("the addresses were not saved: %v", err)
		if config.Rewrites { // the agent will dial the old ones after all
			config.Rewrites = false
			v.Clearance = join.Preflight(ctx, config)
		}
	}
	return v
}

func (in *invocation) preflightConfig(v *vetting, timeout time.Duration) join.PreflightConfig {
	config := join.PreflightConfig{
		Profile: v.profile, Port: in.port, GossipKeyFile: in.gossipKeyFile, Resolver: in.resolver(), Timeout: timeout,
		AllowMerge: in.policy.AllowMerge, Starting: in.program != nil || v.profile.Starting,
	}
	if in.command.id == cmdRun && !in.preflight { // it wants only the addresses
		config.WarnOnly, config.Starting = true, false
	}
	// Consul does not dial what a watcher is to join, or what it gets only once that is vetted.
	if in.command.id == cmdRun || in.writeFile != "" || v.profile.Starting {
		config.Offered = v.targets
	} else {
		config.Targets = v.targets
	}
	return config
}

// readAgent warns of whatever keeps the start from being vetted.
func (in *invocation) readAgent(ctx context.Context, timeout time.Duration, v *vetting) {
	profile, err := in.findBeforeStart(ctx, timeout)
	if err != nil {
		v.profile = &agent.Profile{Coverage: agent.SomeFiles}
		v.warnf("Consul's configuration was not used: %v", err)
		return
	}
	v.profile = profile
	if in.command.id != cmdRun { // whose watcher has said so
		v.Warnings = append(v.Warnings, profile.Lost()...)
	}
	switch {
	case profile.Coverage == agent.SomeFiles:
	case len(profile.Rivals) > 0:
		v.warnf("%s; name the configuration with --config-dir", severalAgents(profile))
	case profile.Coverage == agent.NoFiles:
		v.warnf("no agent, consul.service or configuration was found; pass --config-dir, " +
			"or end the command with -- consul agent FLAGS")
	case profile.InPartition:
		v.warnf("the agent is in an admin partition, and only the default partition's pool can be read, " +
			"so no finding stops the start")
	case profile.RetryJoin.Err != nil:
		v.warnf("%v", badTargets(profile.RetryJoin.Err, "retry_join"))
	}
}

func (in *invocation) findBeforeStart(ctx context.Context, timeout time.Duration) (_ *agent.Profile, err error) {
	defer onPanic(func(bug *join.Error) { err = bug }) // a bug must not keep the agent down
	ctx, cancel := uninterruptible.WithPatience(ctx, timeout)
	defer cancel()
	options := in.findOptions()
	options.BeforeStart = true
	return agent.Find(ctx, options)
}

func (v *vetting) joinFile() agent.JoinFile {
	file := agent.JoinFile{RetryJoin: v.Addresses}
	if v.profile.AutoConfig {
		file.AutoConfig = v.RPCAddresses
	}
	return file
}

func writeJoinFile(ctx context.Context, timeout time.Duration, file agent.JoinFile, name string) (bool, error) {
	ctx, cancel := uninterruptible.WithPatience(ctx, timeout)
	defer cancel()
	changed, err := uninterruptible.Do(ctx, "write "+name, func() (bool, error) { return file.Write(ctx, name) })
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s was not written in time; check the disk or the mount that it is on", name)
	}
	return changed, err
}
