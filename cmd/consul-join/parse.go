package main

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// parse fills in the command and its options. A flag beats its variable.
func (in *invocation) parse(args []string) error {
	in.origins, in.grace = map[string]string{}, defaultGrace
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

// peekAtErrorFormat finds the two switches that shape even a usage error.
func (in *invocation) peekAtErrorFormat(args []string) {
	for _, spec := range []*flagSpec{findFlag("json"), findFlag("healthcheck")} {
		text := in.getenv(spec.variable())
		for _, arg := range args {
			if name, value, hasValue := splitFlag(arg); name == spec.name && hasValue {
				text = value
			} else if name == spec.name {
				text = "true"
			}
		}
		_ = spec.set(&in.options, text) // a bad value is reported in its turn
	}
}

// splitFlag takes an argument apart, with one dash or two. name is empty if it is no flag.
func splitFlag(arg string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
}

func asksForHelp(arg string) bool {
	name, _, _ := splitFlag(arg)
	return name == "h" || name == "help"
}

// pickCommand sets the command, and returns the arguments that are left for it.
func (in *invocation) pickCommand(args []string) ([]string, error) {
	const hint = "start with a command, as in: consul-join ensure consul.example.com; consul-join help lists them"
	if len(args) == 0 {
		return nil, usageError(hint, "no command was given")
	}
	name, rest := args[0], args[1:]
	switch flag, _, _ := splitFlag(name); {
	case asksForHelp(name):
		name = "help"
	case flag == "version" || flag == "v":
		name = "version"
	case flag != "":
		return nil, usageError(hint, "the command must come before --%s", flag)
	}

	if in.command = findCommand(name); in.command == nil {
		return nil, unknownCommand(name, hint)
	}
	if slices.ContainsFunc(rest, asksForHelp) {
		in.command, in.program = findCommand("help"), nil
		return []string{name}, nil
	}
	return rest, nil
}

func unknownCommand(name, hint string) error {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	if meant := nearest(name, names); meant != "" {
		hint = "did you mean " + meant + "?"
	} else if name == "join" {
		hint = "the command that joins is ensure"
	}
	// A target in the command's place may be a provider, with its credentials.
	shown, _, cut := strings.Cut(name, "=")
	if cut {
		shown += "=..."
	}
	return usageError(hint, "unknown command %q", shown)
}

// flagValue lets pflag set a flag of the table.
type flagValue struct {
	in   *invocation
	spec *flagSpec
	err  *error // pflag's own error would quote the value, which may be a secret
}

func (v flagValue) String() string { return "" }
func (v flagValue) Type() string   { return v.spec.value }

func (v flagValue) Set(text string) error {
	*v.err = v.in.set(v.spec, "--"+v.spec.name, text)
	return *v.err
}

func (in *invocation) set(spec *flagSpec, origin, text string) error {
	if err := spec.set(&in.options, text); err != nil {
		return usageError(err.Error(), "%s can't be %q", origin, text)
	}
	// An empty flag is what an unset shell variable leaves, and counts as none.
	if text != "" {
		in.origins[spec.name] = origin
	}
	return nil
}

func (in *invocation) readFlags(args []string) error {
	args, err := in.spellOut(args)
	if err != nil {
		return err
	}
	var valueErr error
	flags := pflag.NewFlagSet(in.command.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, spec := range flagsOf(in.command.id) {
		flag := flags.VarPF(flagValue{in: in, spec: spec, err: &valueErr}, spec.name, "", spec.help)
		if spec.value == "" {
			flag.NoOptDefVal = "true"
		}
	}
	if err := flags.Parse(args); err != nil {
		return cmp.Or(valueErr, err)
	}
	in.operands = flags.Args()
	return nil
}

// spellOut gives every flag two dashes, since pflag reads -http-addr as -h,
// and catches the slips that pflag would take for targets or values.
func (in *invocation) spellOut(args []string) ([]string, error) {
	seeHelp := "see consul-join help " + in.command.name
	var spelt []string
	for i := 0; i < len(args); i++ {
		name, value, hasValue := splitFlag(args[i])
		if name == "" {
			spelt = append(spelt, args[i])
			continue
		}
		// A quoted "-retry-join A -retry-join B" is a list of targets.
		if first, _, several := strings.Cut(name, " "); several && isTargetFlag(first) {
			spelt = append(spelt, "--"+first+"="+args[i])
			continue
		}
		spec := findFlag(name)
		next := ""
		if i+1 < len(args) {
			next = args[i+1]
		}
		nextFlag, _, _ := splitFlag(next)
		switch {
		case spec == nil:
			return nil, in.unknownFlag(name, seeHelp)
		case spec.commands&in.command.id == 0:
			return nil, usageError(seeHelp, "--%s means nothing to %s", name, in.command.name)
		case hasValue:
			spelt = append(spelt, "--"+name+"="+value)
		case spec.value == "" && (strings.EqualFold(next, "true") || strings.EqualFold(next, "false")):
			return nil, usageError("write --"+name+"="+next, "--%s takes no separate value, so %q would be read as a host name", name, next)
		case spec.value == "":
			spelt = append(spelt, "--"+name)
		case i+1 == len(args) || findFlag(nextFlag) != nil:
			return nil, usageError("write --"+name+" "+spec.value, "--%s needs a value", name)
		default:
			spelt = append(spelt, "--"+name+"="+next)
			i++
		}
	}
	return spelt, nil
}

func isTargetFlag(name string) bool {
	spec := findFlag(name)
	return spec != nil && spec.hidden
}

func (in *invocation) unknownFlag(name, hint string) error {
	name, _, _ = strings.Cut(name, " ") // what follows a space is a value
	var names []string
	for _, spec := range flagsOf(in.command.id) {
		names = append(names, spec.name)
	}
	if meant := nearest(name, names); meant != "" {
		hint = "did you mean --" + meant + "?"
	}
	if strings.HasSuffix(name, "join-wan") {
		hint = "pass --wan, and name the targets as arguments"
	}
	return usageError(hint, "unknown flag --%s", name)
}

// readVariables fills in what no flag has set: from CONSUL_JOIN_*, and then
// from the consul command's variables.
func (in *invocation) readVariables() error {
	if in.command.id&reachAgent == 0 {
		return nil
	}
	for _, variableOf := range []func(*flagSpec) string{(*flagSpec).variable, func(f *flagSpec) string { return f.consulVariable }} {
		// A token file beats a token, but not a token from a higher rank.
		tokenGiven := in.origins["token"] != ""
		for _, spec := range flagsOf(in.command.id) {
			variable := variableOf(spec)
			if spec.hidden || variable == "" || in.origins[spec.name] != "" || spec.name == "token-file" && tokenGiven {
				continue
			}
			if err := in.setFromVariable(spec, variable); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *invocation) setFromVariable(spec *flagSpec, variable string) error {
	values := []string{in.getenv(variable)}
	if spec.repeatable {
		values = strings.Split(values[0], ",")
	}
	for _, value := range values {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		if err := in.set(spec, variable, value); err != nil {
			return err
		}
	}
	return nil
}

func (in *invocation) checkCombination() error {
	id, name := in.command.id, in.command.name
	usage := "usage: consul-join " + name + " " + in.command.arguments
	switch {
	case in.program != nil && id&takeAProgram == 0:
		return usageError(usage, "%s takes no program after --", name)
	case len(in.program) == 0 && (id == cmdRun || in.program != nil):
		return usageError(usage, "%s needs a program after --", name)
	case id&(cmdWait|cmdVersion) != 0 && len(in.operands) > 0:
		return usageError(usage, "%s takes no targets", name)
	case len(in.condition.Datacenters) > 0 && !in.wan:
		return usageError("add --wan", "%s is a condition on the WAN pool", in.origins["datacenter"])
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
