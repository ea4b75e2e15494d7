package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/flagnames"
	"github.com/consul-join/consul-join/join"
)

const (
	tagline   = "get a Consul agent into its cluster, keep it there, and say why when it can't"
	synopsis  = "COMMAND [flags] [TARGET...] [-- PROGRAM ARG...]"
	noTargets = "With no targets it takes " + targetsVariable + "," +
		" then retry_join from the agent's flags and files, then the running agent's own retry_join."
	variableNote = "Each flag is also a variable, such as CONSUL_JOIN_HTTP_ADDR for --http-addr. Flags work with one dash too."
	helpWidth    = 80
)

var targetForms = []struct{ form, meaning string }{
	{"192.0.2.1, [2001:db8::1]:8301", "That address"},
	{"consul.example.com[:PORT]", "Every A and AAAA record, through CNAMEs"},
	{"_gossip._tcp.example.com", "SRV records; so is dnssrv+NAME"},
	{"'{{ GetPrivateIP }}:8301'", "A go-sockaddr template"},
	{"file=PATH, 'exec=PROGRAM ARG'", "A list, read again for each try"},
	{"'provider=aws tag_key=...'", "Cloud auto-join, through consul-join-cloud"},
}

func helpCommand() *command {
	return &command{
		id: cmdHelp, name: "help", arguments: "[COMMAND|CODE]", run: runHelp,
		summary: "Show a command's flags and examples, or a code's causes and fix",
	}
}

func runHelp(in *invocation) int {
	switch {
	case in.man:
		in.stdout.write(manPage())
	case len(in.operands) == 0:
		in.stdout.write(overview())
	default:
		name := in.operands[0]
		code, meant := findCode(name, join.Codes())
		switch c := findCommand(name); {
		case c != nil:
			in.stdout.write(commandHelp(c))
		case code != nil:
			in.stdout.write(codeHelp(code))
		case meant != "" && nearest(name, commandNames(everyCommand)) == "":
			return in.fail(usageError("did you mean "+meant+"?", "unknown code %q", name))
		default:
			return in.fail(unknownCommand(name, "consul-join help lists the commands"))
		}
	}
	return 0
}

// page collects the lines of a help text, a man page or a script.
type page struct{ strings.Builder }

func (p *page) addf(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) addWrapped(indent, text string) {
	line := indent
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) > helpWidth && line != indent {
			p.addf("%s", strings.TrimRight(line, " "))
			line = indent
		}
		line += word + " "
	}
	p.addf("%s", strings.TrimRight(line, " "))
}

func (p *page) addExamples(examples []example) {
	if len(examples) > 0 {
		p.addf("\nExamples:")
	}
	for _, e := range examples {
		p.addf("  # %s\n  %s", e.purpose, e.line)
	}
}

func overview() string {
	var p page
	p.addWrapped("", "consul-join: "+tagline+".")
	p.addf("\nUsage: consul-join %s\n\nCommands:", synopsis)
	var examples []example
	for _, c := range commands() {
		p.addf("  %-11s %s", c.name, c.summary)
		if c.id&(cmdEnsure|cmdWatch|cmdDoctor) != 0 {
			examples = append(examples, c.examples[0])
		}
	}
	p.addf("\nTargets:")
	for _, t := range targetForms {
		p.addf("  %-31s %s", t.form, t.meaning)
	}
	p.addWrapped("  ", noTargets)
	p.addExamples(examples)
	p.addf("\nExit codes:")
	for _, code := range exitCodes {
		p.addf("  %-3d %s", code.number, code.meaning)
	}
	p.addf("\nconsul-join help COMMAND lists a command's flags, and help CODE explains a code.")
	return p.String()
}

func commandHelp(c *command) string {
	var p page
	p.addf("Usage: %s\n", strings.TrimSpace("consul-join "+c.name+" "+c.arguments))
	p.addWrapped("", c.description())
	p.addExamples(c.examples)
	for _, group := range flagGroups {
		specs := shown(group.of(c.id))
		if len(specs) > 0 {
			p.addf("\n%s:", group.title)
		}
		for _, spec := range specs {
			p.addf("  %s", strings.TrimSpace("--"+spec.name+" "+spec.value))
			p.addWrapped("      ", spec.description())
		}
	}
	if c.id&takeSettings != 0 {
		p.addf("")
		p.addWrapped("", variableNote)
	}
	return p.String()
}

func codeHelp(row *join.CodeInfo) string {
	var p page
	p.addf("%s", row.Code)
	if row.Severity != "" {
		p.addf("  Usual severity: %s", row.Severity)
	}
	p.addf("\nCauses:")
	p.addWrapped("  ", flagnames.In(row.Causes))
	if row.Fix != "" {
		p.addf("\nFix:")
		p.addWrapped("  ", flagnames.In(row.Fix))
	}
	for i, step := range row.Steps {
		p.addf("\nStep %d:", i+1)
		p.addWrapped("  ", flagnames.In(step.Text))
		if step.Verbatim != "" {
			p.addf("    %s", step.Verbatim)
		}
	}
	if causes := slices.Concat(row.HiddenBy, row.HiddenBySame); len(causes) > 0 {
		p.addf("\nNot shown where one of these explains it:")
		p.addWrapped("  ", strings.Trim(fmt.Sprint(causes), "[]"))
	}
	return p.String()
}

func (c *command) description() string {
	words := c.summary + ". " + c.details
	if c.timeout > 0 {
		words += fmt.Sprintf(" The default --timeout is %.0fs.", c.timeout.Seconds())
	}
	return strings.TrimSpace(words)
}

func (f *flagSpec) description() string {
	words := f.help + "."
	if f.repeatable {
		words += " Repeatable."
	}
	if f.consulVariable != "" {
		words += " Also " + f.consulVariable + "."
	}
	return words
}

func shown(specs []*flagSpec) []*flagSpec {
	return slices.DeleteFunc(specs, func(spec *flagSpec) bool { return spec.hidden })
}
