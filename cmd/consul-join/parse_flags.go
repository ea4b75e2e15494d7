package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/consul-join/consul-join/internal/secretfile"
)

func (in *invocation) readFlags(args []string) error {
	for i := 1; i < len(args); i++ {
		if err := in.checkNeighbours(args[i-1], args[i]); err != nil {
			return err
		}
	}
	flags := newFlagSet(flagsOf(in.command.id), func(spec *flagSpec, text string) error {
		return in.set(spec, "--"+spec.name, text)
	})
	if err := flags.Parse(withTwoDashes(args)); err != nil {
		return in.explainFlagError(err)
	}
	in.operands = flags.Args()
	return nil
}

// peekAtErrorFormat finds the flags that shape even a usage error.
func (in *invocation) peekAtErrorFormat(args []string) {
	for _, spec := range []*flagSpec{findFlag("json"), findFlag("healthcheck"), findFlag("format")} {
		text := in.getenv(spec.variable())
		flags := newFlagSet([]*flagSpec{spec}, func(_ *flagSpec, given string) error {
			text = given
			return nil
		})
		isAnotherFlag := func(arg string) bool { return strings.HasPrefix(arg, "-") && flagName(arg) != spec.name }
		// Any mistake is reported in its turn.
		_ = flags.Parse(slices.DeleteFunc(withTwoDashes(args), isAnotherFlag))
		_ = spec.set(&in.options, strings.TrimSpace(text))
	}
}

func newFlagSet(specs []*flagSpec, set func(spec *flagSpec, text string) error) *pflag.FlagSet {
	flags := pflag.NewFlagSet("consul-join", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, spec := range specs {
		define := flags.Func
		if spec.isSwitch() {
			define = flags.BoolFunc
		}
		define(spec.name, spec.help, func(text string) error { return set(spec, text) })
	}
	return flags
}

func (in *invocation) set(spec *flagSpec, origin, text string) error {
	if spec.takesPath() && secretfile.Misplaced(text) {
		return usageError("put it in a file, and give that file's name", "%s takes a path, and was given what looks like the secret itself", origin)
	}
	if err := spec.set(&in.options, text); err != nil {
		return usageError(err.Error(), "%s can't be %q", origin, secretfile.Shown(text))
	}
	// An empty flag is what an unset shell variable leaves, and counts as none.
	if text != "" {
		in.origins[spec.name] = origin
	}
	return nil
}

// withTwoDashes respells flags that are written as Consul's are, since pflag reads -http-addr as -h.
func withTwoDashes(args []string) []string {
	spelt := slices.Clone(args)
	for i, arg := range args {
		name := flagName(arg)
		isValue := i > 0 && awaitsValue(args[i-1]) && findFlag(name) == nil
		firstWord, _, severalWords := strings.Cut(name, " ")
		switch {
		case name == "" || isValue:
		case severalWords && isTargetFlag(firstWord): // a quoted "-retry-join A -retry-join B" is a list of targets
			spelt[i] = "--" + firstWord + "=" + arg
		case !strings.HasPrefix(arg, "--"):
			spelt[i] = "-" + arg
		}
	}
	return spelt
}

// checkNeighbours catches two slips that pflag would accept: --wan false, and --token-file --json.
func (in *invocation) checkNeighbours(arg, next string) error {
	spec := bareFlag(arg)
	if spec == nil || spec.commands&in.command.id == 0 {
		return nil
	}
	nextIsTruthValue := strings.EqualFold(next, "true") || strings.EqualFold(next, "false")
	switch {
	case spec.isSwitch() && nextIsTruthValue:
		return usageError("write --"+spec.name+"="+next,
			"--%s takes no separate value, so %q would be read as a host name", spec.name, next)
	case !spec.isSwitch() && findFlag(flagName(next)) != nil:
		return valueMissing(spec)
	}
	return nil
}

// explainFlagError replaces pflag's words, which quote values, and so perhaps a secret.
func (in *invocation) explainFlagError(err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return invalid.Unwrap()
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return valueMissing(findFlag(missing.GetSpecifiedName()))
	}
	var name string
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name = unknown.GetSpecifiedName()
	}
	if malformed, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		name = flagName(malformed.GetSpecifiedFlag())
	}
	return in.unknownFlag(name)
}

func valueMissing(spec *flagSpec) error {
	return usageError("write --"+spec.name+" "+spec.value, "--%s needs a value", spec.name)
}

func (in *invocation) unknownFlag(name string) error {
	hint := "see consul-join help " + in.command.name
	if findFlag(name) != nil {
		return usageError(hint, "--%s means nothing to %s", name, in.command.name)
	}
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

// flagName gives the name in an argument with one dash or two, or "" if it is no flag.
func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	return name
}

// bareFlag gives the flag that an argument names without "=VALUE", or nil.
func bareFlag(arg string) *flagSpec {
	if strings.Contains(arg, "=") {
		return nil
	}
	return findFlag(flagName(arg))
}

func awaitsValue(arg string) bool {
	spec := bareFlag(arg)
	return spec != nil && !spec.isSwitch()
}

func isTargetFlag(name string) bool {
	spec := findFlag(name)
	return spec != nil && spec.hidden
}

func (f *flagSpec) isSwitch() bool { return f.value == "" }
