package main

import (
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/secretfile"
)

// parse fills in the command and its options. A flag beats its variable.
func (in *invocation) parse(args []string) error {
	in.origins, in.grace, in.findConfig, in.preflight = map[string]string{}, defaultGrace, true, true
	in.lock = true
	if end := slices.Index(args, "--"); end >= 0 {
		args, in.program = args[:end], args[end+1:]
	}
	in.peekAtErrorFormat(args)
	args, err := in.pickCommand(args)
	if err != nil {
		return err
	}
	in.timeout = in.command.timeout
	if err := in.readFlags(args); err != nil {
		return err
	}
	if err := in.readVariables(); err != nil {
		return err
	}
	return in.checkCombination()
}

func asksForHelp(arg string) bool {
	name := flagName(arg)
	return name == "h" || name == "help"
}

// pickCommand sets the command, and returns the arguments that are left for it.
func (in *invocation) pickCommand(args []string) ([]string, error) {
	const hint = "start with a command, as in: consul-join ensure consul.example.com; " +
		"consul-join help lists the commands"
	if len(args) == 0 {
		return nil, usageError(hint, "no command was given")
	}
	name, rest := args[0], args[1:]
	flag := flagName(name)
	switch {
	case asksForHelp(name):
		name = "help"
	case flag == "version" || flag == "v":
		name = "version"
	case flag != "":
		return nil, usageError(hint, "the command must come before --%s", secretfile.Shown(flag))
	}

	in.command = findCommand(name)
	if in.command == nil {
		return nil, unknownCommand(name, hint)
	}
	if slices.ContainsFunc(rest, asksForHelp) {
		in.command, in.program = findCommand("help"), nil
		return []string{name}, nil
	}
	return rest, nil
}

func unknownCommand(name, hint string) error {
	if meant := nearest(name, commandNames(everyCommand)); meant != "" {
		hint = "did you mean " + meant + "?"
	} else if name == "join" {
		hint = "the command that joins is ensure"
	}
	// A target in the command's place may be a provider, with its credentials.
	shown, _, cut := strings.Cut(secretfile.Shown(name), "=")
	if cut {
		shown += "=..."
	}
	return usageError(hint, "unknown command %q", shown)
}

func (in *invocation) checkCombination() error {
	if err := in.checkFormat(); err != nil {
		return err
	}
	id, name := in.command.id, in.command.name
	usage := "usage: consul-join " + name + " " + in.command.arguments
	switch {
	case in.program != nil && id&takeAProgram == 0:
		return usageError(usage, "%s takes no program after --", name)
	case len(in.program) == 0 && id == cmdRun:
		return usageError(usage+"; for example: consul-join run consul.example.com -- consul agent -config-dir "+
			"/etc/consul.d", "run needs a program after --")
	case len(in.program) == 0 && in.program != nil:
		return usageError(usage, "%s needs a program after --", name)
	case id&(cmdStart|cmdWait|cmdRestart|cmdVersion) != 0 && len(in.operands) > 0:
		return usageError(usage, "%s takes no targets", name)
	case len(in.condition.Datacenters) > 0 && !in.wan:
		return usageError("add --wan", "%s works only with --wan", in.origins["datacenter"])
	case in.quiet && in.verbose:
		// A flag beats the other one's variable.
		quietFlag, verboseFlag := in.origins["quiet"] == "--quiet", in.origins["verbose"] == "--verbose"
		if quietFlag == verboseFlag {
			return usageError("give only one of them", "%s and %s contradict each other", in.origins["quiet"], in.origins["verbose"])
		}
		in.quiet, in.verbose = quietFlag, verboseFlag
	}
	in.policy.Pool, in.condition.Pool = in.pool(), in.pool()
	return nil
}
