package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

const targetsVariable = "CONSUL_JOIN_TARGETS"

func (in *invocation) hasTargets() bool {
	return len(in.operands)+len(in.targetText) > 0 || in.getenv(targetsVariable) != ""
}

// pickTargets takes the first list there is: the arguments', the variable's,
// then the files'. With none, the joiner asks the agent for its own.
func (in *invocation) pickTargets(s *setup) ([]discover.Target, error) {
	listed := s.profile.RetryJoin
	if in.wan {
		listed = s.profile.RetryJoinWAN
	}
	const arguments = "the arguments"
	typed, typedErr := discover.Parse(slices.Concat(in.operands, in.targetText)...)
	inVariable, variableErr := discover.Parse(in.getenv(targetsVariable))
	for _, from := range []struct {
		name    string
		targets []discover.Target
		err     error
	}{
		{arguments, typed, typedErr},
		{targetsVariable, inVariable, variableErr},
		{strings.Join(listed.Files, ", "), listed.Targets, listed.Err},
	} {
		if from.err != nil {
			return nil, badTargets(from.err, strings.TrimPrefix(from.name, arguments))
		}
		if len(from.targets) > 0 {
			shown := from.targets[0].String()
			if more := len(from.targets) - 1; more > 0 {
				shown += " and " + strconv.Itoa(more) + " more"
			}
			s.note(targetsSetting, shown, from.name)
			return from.targets, nil
		}
	}
	// The agent's own list would be that file's, by another way.
	needsTargets := in.command.id&(applyRule|cmdResolve)&^cmdDoctor != 0 && in.policy.Require != join.RequireServer
	if s.profile.JoinFile != "" && !in.wan && needsTargets {
		problem := usageError("give this command the same targets that you give to consul-join preflight",
			"no targets were given, and %s only has the addresses that preflight last saw", s.profile.JoinFile)
		if len(in.configPaths) > 0 || s.profile.Source == agent.Program {
			return nil, problem
		}
		s.warnings = append(s.warnings, problem.Message+"; "+problem.Hint)
	}
	s.note(targetsSetting, "the agent's own retry_join", "default")
	return nil, nil
}

func badTargets(err error, source string) error {
	problem := usageError("", "%v", err)
	if bad, ok := errors.AsType[*discover.ParseError](err); ok {
		problem = usageError(cmp.Or(bad.Hint, "consul-join help lists the forms of a target"), "bad target %q: %s", bad.Text, bad.Problem)
	}
	if source != "" {
		problem.Message = source + ": " + problem.Message
	}
	return problem
}
