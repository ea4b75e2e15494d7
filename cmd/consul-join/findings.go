package main

import (
	"fmt"

	"github.com/consul-join/consul-join/join"
)

func printChecks(out *stream, checks []join.Check) {
	shades := map[join.CheckResult]colour{join.CheckPassed: green, join.CheckFailed: red, join.CheckSkipped: yellow}
	for _, check := range checks {
		out.line(out.paint(shades[check.Result], fmt.Sprintf("%-8s", check.Result)), fmt.Sprintf("%-13s %s", check.Name, check.Detail))
	}
}

func printFinding(out *stream, finding join.Finding) {
	shade := yellow
	if finding.Severity == join.SeverityError {
		shade = red
	}
	out.line(out.paint(shade, fmt.Sprintf("%s %s:", finding.Severity, finding.Code)), finding.Message)
	out.line(out.paint(bold, "  fix:"), finding.Fix)
}

// printOutcome ends the text of doctor and survey.
func printOutcome(out *stream, findings []join.Finding, healthy bool, summary string) {
	for _, finding := range findings {
		printFinding(out, finding)
		out.line("", "")
	}
	if healthy {
		out.line(out.paint(green, "healthy:"), summary)
	} else {
		out.line(out.paint(red, "unhealthy:"), summary)
	}
}
