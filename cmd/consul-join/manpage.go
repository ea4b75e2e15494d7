package main

import "strings"

// manPage gives consul-join(1) in roff. It has no date, so that builds are reproducible.
func manPage() string {
	var p page
	p.addf(`.TH CONSUL\-JOIN 1 "" "consul\-join %s" "User Commands"`, roff(currentVersion()))
	p.addf(".SH NAME\nconsul\\-join \\- %s", roff(tagline))
	p.addf(".SH SYNOPSIS\n.B consul\\-join\n%s", roff(synopsis))

	p.addf(".SH COMMANDS")
	for _, c := range commands() {
		p.addf(".TP\n\\fB%s\\fR %s\n%s", c.name, roff(c.arguments), roff(c.description()))
	}

	p.addf(".SH TARGETS\n%s", roff(noTargets))
	for _, t := range targetForms {
		p.addf(".TP\n\\fB%s\\fR\n%s.", roff(t.form), roff(t.meaning))
	}

	p.addf(".SH OPTIONS\n%s", roff(variableNote))
	for _, group := range flagGroups {
		p.addf(".SS %s", group.title)
		for _, spec := range shown(group.of(everyCommand)) {
			p.addf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", roff("--"+spec.name), roff(spec.value), roff(spec.description()))
			p.addf("For %s.", strings.Join(commandNames(spec.commands), ", "))
		}
	}

	p.addf(".SH EXIT STATUS")
	for _, code := range exitCodes {
		p.addf(".TP\n.B %d\n%s.", code.number, roff(code.meaning))
	}
	p.addf(".PP\nA signal ends a one\\-shot command with 128 plus its number.")
	p.addf("A program after \\-\\- gives its own code, or 126 or 127 if it can\\(aqt start.")

	p.addf(".SH EXAMPLES")
	for _, c := range commands() {
		for _, e := range c.examples {
			p.addf(".TP\n%s:\n\\fB%s\\fR", roff(e.purpose), roff(e.line))
		}
	}
	return p.String()
}

func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace(text)
}

func commandNames(set commandSet) []string {
	var names []string
	for _, c := range commands() {
		if c.id&set != 0 {
			names = append(names, c.name)
		}
	}
	return names
}
