package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/consul-join/consul-join/internal/secretfile"
)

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
