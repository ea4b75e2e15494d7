package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join"
)

const formatNagios format = "nagios"

// The exit codes of a monitoring plugin.
const (
	nagiosOK = iota
	nagiosWarning
	nagiosCritical
	nagiosUnknown
)

var nagiosStates = [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}

func (in *invocation) nagios() bool {
	return in.format == formatNagios && in.command != nil && in.command.id == cmdDoctor
}

// pluginText keeps text from starting the performance data, or a line.
func pluginText(text string) string { return strings.ReplaceAll(escape(text), "|", `\x7c`) }

func (in *invocation) printNagiosUnknown(message, hint string) {
	in.stdout.write(fmt.Sprintf("CONSUL UNKNOWN - %s\n%s\n", pluginText(message), pluginText(hint)))
}

// printNagios gives the exit code.
func (in *invocation) printNagios(d join.Diagnosis) int {
	counts := map[join.Severity]int{}
	var first string
	var details []string
	for _, f := range d.Findings {
		if !f.Muted {
			counts[f.Severity]++
			first = cmp.Or(first, fmt.Sprintf("%s: %s", f.Code, f.Message))
		}
		details = append(details, findingLabel(f)+" "+f.Message, "fix: "+f.Fix)
		for i, step := range f.Steps {
			details = append(details, strings.TrimSpace(fmt.Sprintf("%d. %s %s", i+1, step.Text, step.Verbatim)))
		}
	}
	failures, warnings := counts[join.SeverityError], counts[join.SeverityWarning]
	state := nagiosOK
	switch denied := d.ExitCode() == join.ReasonAccessDenied.ExitCode(); {
	case denied && failures == 1:
		state = nagiosUnknown // it is the check that does not work, and maybe not the agent
	case failures > 0:
		state = nagiosCritical
	case warnings > 0:
		state = nagiosWarning
	}
	if d.Log != nil {
		details = append(details, d.Log.Lines...)
	}

	const longestHeadline = 200
	word, summary := verdictOf(d)
	headline := []rune(cmp.Or(first, word+": "+summary))
	if len(headline) > longestHeadline {
		headline = append(headline[:longestHeadline], []rune("...")...)
	}
	in.stdout.write(fmt.Sprintf("CONSUL %s - %s | errors=%d;;0;0 warnings=%d;0;;0 muted=%d;;;0 unchecked=%d;;;0 "+
		"time=%.3fs;;;0\n",
		nagiosStates[state], pluginText(string(headline)),
		failures, warnings, len(d.Findings)-failures-warnings, len(d.Unchecked), d.ElapsedSeconds))
	for _, line := range details {
		in.stdout.write(pluginText(line) + "\n")
	}
	return state
}
