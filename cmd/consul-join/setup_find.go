package main

import (
	"context"
	"os"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/join"
)

// findRequest is what the options say of the agent.
func (in *invocation) findRequest() findagent.Request {
	request := findagent.Request{
		Off: !in.findConfig, Named: in.configPaths, Getenv: in.getenv,
		BeforeStart: in.command.id == cmdPreflight,
		Thorough:    in.command.id&(cmdExplain|cmdDoctor|cmdPreflight|longRunning) != 0,
	}
	if in.client.Address != "" {
		var err error
		request.Address, err = join.ParseAgentAddress(in.client.Address)
		request.Off = request.Off || err != nil // connect reports it
	}
	if in.command.id&(cmdRun|cmdPreflight) != 0 && in.program != nil {
		request.Program, request.Parent = in.program, os.Getpid()
	}
	// This host's agent, if it has one, may have nothing to do with a survey's targets.
	if in.command.id == cmdSurvey && in.hasTargets() && request.Address == nil && len(request.Named) == 0 {
		request.Off = true
	}
	return request
}

func badConfiguration(err error) error {
	const hint = "check --config-dir and --config-file; consul validate tests the files as the agent reads them"
	return usageError(hint, "%v", err)
}

// newSetup finds the agent, and reads and checks every file. It contacts no agent.
func (in *invocation) newSetup(ctx context.Context) (*setup, error) {
	agent, err := findagent.Find(ctx, in.findRequest())
	if err != nil {
		return nil, badConfiguration(err)
	}
	if len(agent.Rivals) > 0 && in.command.id&(oneShot|cmdWait) != 0 {
		return nil, usageError("choose one with --http-addr", "%s", severalAgents(agent))
	}
	s, err := in.setupFor(ctx, agent)
	if err == nil || agent.Source == findagent.Nowhere {
		return s, err
	}
	return in.setupWithout(ctx, agent, err)
}

// setupWithout keeps what was found, and gave err, from stopping a command that can do without it.
func (in *invocation) setupWithout(ctx context.Context, agent *findagent.Agent, err error) (s *setup, _ error) {
	named, errWithout := findagent.Find(ctx, findagent.Request{Off: true, Named: in.configPaths})
	if errWithout != nil {
		return nil, badConfiguration(errWithout)
	}
	if len(agent.Config.RetryJoinLAN)+len(agent.Config.RetryJoinWAN) > 0 {
		agent.Config.RetryJoinLAN, agent.Config.RetryJoinWAN = named.Config.RetryJoinLAN, named.Config.RetryJoinWAN
		agent.Lose("the agent's retry_join", err)
		if s, errWithout = in.setupFor(ctx, agent); errWithout == nil {
			return s, nil
		}
	}
	named.Lose("the configuration from "+agent.String(), err)
	if s, errWithout = in.setupFor(ctx, named); errWithout != nil {
		return nil, errWithout
	}
	s.followed = agent
	return s, nil
}

func severalAgents(agent *findagent.Agent) string {
	return "several agents are running, and none at the usual address: " + strings.Join(agent.Rivals, ", ")
}

// noteAgent accounts for what was found, and for what was passed over.
func (s *setup) noteAgent() {
	if a := s.agent; a.Source != findagent.Nowhere {
		s.note("agent", a.String(), "the search")
		for _, name := range a.Files() {
			s.note("configuration", name, a.String())
		}
	}
	for _, p := range s.agent.PassedOver {
		s.note("passed over", p.What+": "+p.Why, "the search")
	}
	if len(s.agent.Rivals) > 0 {
		s.warnings = append(s.warnings, severalAgents(s.agent)+"; choose one with --http-addr")
	}
}

// node is nil unless all of the agent's files were read, since any may override the rest.
func (s *setup) node(ctx context.Context) (*join.NodeSettings, error) {
	if !s.describedByFiles || len(s.agent.Config.Unread) > 0 {
		return nil, nil //nolint:nilnil // nothing is known
	}
	return nodeSettings(ctx, s.agent)
}

func printFound(out *stream, agent *findagent.Agent) {
	switch files := strings.Join(agent.Files(), ", "); {
	case agent.Source == findagent.Nowhere:
	case files == "":
		out.linef("using the flags of %s", agent)
	default:
		out.linef("using Consul's configuration in %s, from %s", files, agent)
	}
	for _, p := range agent.PassedOver {
		if !p.Lost { // which is a warning
			out.linef("%s", p)
		}
	}
}
