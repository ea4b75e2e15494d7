package main

import (
	"context"
	"strings"

	"github.com/consul-join/consul-join/join/agent"
)

// findOptions is what the options say of the agent.
func (in *invocation) findOptions() agent.Options {
	options := agent.Options{
		NoSearch: !in.findConfig, ConfigDirs: in.configPaths, Getenv: in.getenv,
		Quick: in.command.id&(cmdCheck|cmdEnsure|cmdWait|cmdResolve|cmdSurvey) != 0,
	}
	if in.client.Address != "" {
		var err error
		options.Address, _, err = in.parseAddress(in.client.Address)
		options.NoSearch = options.NoSearch || err != nil // connect reports it
	}
	if in.command.id&(cmdRun|cmdPreflight) != 0 {
		options.Program = in.program
	}
	// This host's agent, if it has one, may have nothing to do with a survey's targets.
	if in.command.id == cmdSurvey && in.hasTargets() && options.Address == nil && len(in.configPaths) == 0 {
		options.NoSearch = true
	}
	return options
}

func badConfiguration(err error) error {
	const hint = "correct that file or path; consul validate tests the files as the agent reads them"
	return usageError(hint, "%v", err)
}

// newSetup finds the agent, and reads and checks every file. It contacts no agent.
func (in *invocation) newSetup(ctx context.Context) (*setup, error) {
	profile, err := agent.Find(ctx, in.findOptions())
	if err != nil {
		return nil, badConfiguration(err)
	}
	if len(profile.Rivals) > 0 && in.command.id&(oneShot|cmdWait) != 0 {
		return nil, usageError("choose one with --http-addr", "%s", severalAgents(profile))
	}
	s, err := in.setupFor(ctx, profile)
	if err == nil || profile.Source == agent.Nowhere {
		return s, err
	}
	return in.setupWithout(ctx, profile, err)
}

// setupWithout keeps what was found, and gave the fault, from stopping a command that can do without it.
func (in *invocation) setupWithout(ctx context.Context, found *agent.Profile, fault error) (*setup, error) {
	named, err := agent.Find(ctx, agent.Options{
		NoSearch: true, ConfigDirs: in.configPaths, Address: in.findOptions().Address,
	})
	if err != nil {
		return nil, badConfiguration(err)
	}
	lose := func(p *agent.Profile, what string) {
		p.PassedOver = append(p.PassedOver, agent.PassedOver{What: what, Why: fault.Error(), Lost: true})
	}
	if found.RetryJoin.IsSet() || found.RetryJoinWAN.IsSet() {
		found.RetryJoin, found.RetryJoinWAN = named.RetryJoin, named.RetryJoinWAN
		lose(found, "the agent's retry_join")
		if s, err := in.setupFor(ctx, found); err == nil {
			return s, nil
		}
	}
	lose(named, "the configuration from "+found.String())
	s, err := in.setupFor(ctx, named)
	if err != nil {
		return nil, err
	}
	s.followed = found
	return s, nil
}

func severalAgents(p *agent.Profile) string {
	return "several agents are running, and none at the usual address: " + strings.Join(p.Rivals, ", ")
}

// noteAgent accounts for what was found, and for what was passed over.
func (s *setup) noteAgent() {
	p := s.profile
	if p.Source != agent.Nowhere {
		s.note("agent", p.String(), "the search")
		for _, name := range p.Paths {
			s.note("configuration", name, p.String())
		}
	}
	for _, passed := range p.PassedOver {
		s.note("passed over", passed.What+": "+passed.Why, "the search")
	}
	if len(p.Rivals) > 0 {
		s.warnings = append(s.warnings, severalAgents(p)+"; choose one with --http-addr")
	}
}

func printFound(out *stream, p *agent.Profile) {
	switch {
	case p.Source == agent.Nowhere:
	case len(p.Paths) == 0:
		out.linef("using the flags of %s", p)
	default:
		out.linef("using Consul's configuration in %s, from %s", strings.Join(p.Paths, ", "), p)
	}
	for _, passed := range p.PassedOver {
		if !passed.Lost { // which is a warning
			out.linef("%s", passed)
		}
	}
}
