package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join"
)

func printChecks(out *stream, checks []join.Check) {
	shades := map[join.CheckResult]colour{join.CheckPassed: green, join.CheckFailed: red, join.CheckSkipped: yellow}
	for _, check := range checks {
		label := fmt.Sprintf("%-8s %-13s", check.Result, check.Name)
		out.paragraph(shades[check.Result], label, strings.Repeat(" ", len(label)+1), check.Detail)
	}
}

// findCode gives the row of a code or, if there is none, the code that was most likely meant.
func findCode(name string, rows []join.CodeInfo) (row *join.CodeInfo, meant string) {
	names := make([]string, len(rows))
	for i := range rows {
		names[i] = string(rows[i].Code)
		if names[i] == name {
			return &rows[i], ""
		}
	}
	return nil, nearest(name, names)
}

func parseFindingCode(text string) (join.Code, error) {
	switch row, meant := findCode(text,
		slices.DeleteFunc(join.Codes(), func(c join.CodeInfo) bool { return c.Severity == "" })); {
	case row != nil:
		return row.Code, nil
	case meant != "":
		return "", errors.New("did you mean " + meant + "?")
	}
	return "", errors.New("give a finding's code as doctor prints it, such as udp_blocked")
}

func findingLabel(finding join.Finding) string {
	label := fmt.Sprintf("%s %s:", finding.Severity, finding.Code)
	if finding.Muted {
		return "muted " + label
	}
	return label
}

func printFinding(out *stream, finding join.Finding) {
	shade := yellow
	if finding.Severity == join.SeverityError && !finding.Muted {
		shade = red
	}
	out.paragraph(shade, findingLabel(finding), "  ", finding.Message)
	out.paragraph(bold, "  fix:", "       ", finding.Fix)
	for i, step := range finding.Steps {
		out.paragraph(bold, fmt.Sprintf("    %d.", i+1), "       ", step.Text)
		if step.Verbatim != "" {
			out.line("", "         "+step.Verbatim) // in one piece, to be copied
		}
	}
}

func printFindings(out *stream, findings []join.Finding) {
	for _, finding := range findings {
		printFinding(out, finding)
		out.line("", "")
	}
}
