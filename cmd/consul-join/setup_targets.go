package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

const targetsVariable = "CONSUL_JOIN_TARGETS"

func (in *invocation) hasTargets() bool {
	return len(in.operands)+len(in.targetText) > 0 || in.getenv(targetsVariable) != ""
}

// pickTargets takes the first list there is: the arguments', the variable's,
// then the files'. With none, the joiner asks the agent for its own.
func (in *invocation) pickTargets(s *setup) ([]discover.Target, error) {
	files := s.agent.Config
	listed := files.RetryJoinLAN
	if in.wan {
		listed = files.RetryJoinWAN
	}
	var fileNames []string
	for _, element := range listed {
		fileNames = append(fileNames, element.File)
	}
	asConsulDoes := func(...string) ([]discover.Target, error) { return parseRetryJoin(s.agent, listed) }

	const arguments = "the arguments"
	for _, from := range []struct {
		name  string
		texts []string
		parse func(...string) ([]discover.Target, error)
	}{
		{arguments, slices.Concat(in.operands, in.targetText), discover.Parse},
		{targetsVariable, []string{in.getenv(targetsVariable)}, discover.Parse},
		{strings.Join(slices.Compact(fileNames), ", "), textsOf(listed), asConsulDoes},
	} {
		targets, err := from.parse(from.texts...)
		if err != nil {
			return nil, badTargets(err, strings.TrimPrefix(from.name, arguments))
		}
		if len(targets) > 0 {
			s.note(targetsSetting, strconv.Itoa(len(targets)), from.name)
			return targets, nil
		}
	}
	// The agent's own list would be that file's, by another way.
	needsTargets := in.command.id&(applyRule|cmdResolve)&^cmdDoctor != 0 && in.policy.Require != join.RequireServer
	if files.JoinFile != "" && !in.wan && needsTargets {
		problem := usageError("give the targets that preflight is given",
			"no targets were given, and %s only has the addresses that preflight last saw", files.JoinFile)
		if len(in.configPaths) > 0 || s.agent.Source == findagent.Program {
			return nil, problem
		}
		s.warnings = append(s.warnings, problem.Message+"; "+problem.Hint)
	}
	s.note(targetsSetting, "the agent's own retry_join", "default")
	return nil, nil
}

// parseRetryJoin gives each element no more rights than whoever wrote it has.
func parseRetryJoin(agent *findagent.Agent, list []consulconfig.Value[string]) ([]discover.Target, error) {
	authors := map[string]int{}
	for _, element := range list {
		authors[element.Value] = agent.Author(element.File)
	}
	return discover.ParseEach(func(texts ...string) ([]discover.Target, error) {
		targets, err := discover.Parse(texts...)
		for i := range targets {
			targets[i] = targets[i].WrittenBy(authors[texts[0]])
		}
		return targets, err
	}, textsOf(list)...)
}

func textsOf(list []consulconfig.Value[string]) (texts []string) {
	for _, element := range list {
		texts = append(texts, element.Value)
	}
	return texts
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
