// Package checks holds what doctor and survey try. Each check is one file, with its
// codes, its probe and its words. doctor.go and survey.go list the checks in order.
//
// Three habits run through it. A cause hides its symptoms. A probe that was not
// made, or was cut short, proves nothing. What can't be checked is skipped, with
// what would allow it.
package checks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Result is what was checked, in order, and what was found. The zero value is a check that does not apply.
type Result struct {
	Findings []report.Finding
	Checks   []report.Check
}

// Passed is a check that found nothing wrong, with what it saw.
func Passed(check, format string, args ...any) Result {
	return Result{Checks: []report.Check{{Name: check, Result: report.Passed, Detail: fmt.Sprintf(format, args...)}}}
}

// Skipped is a check that could not be made, with what would allow it.
func Skipped(check, format string, args ...any) Result {
	return Result{Checks: []report.Check{{Name: check, Result: report.Skipped, Detail: fmt.Sprintf(format, args...)}}}
}

// Failed leaves the evidence to the findings, and names only their codes. Without findings there is no check.
func Failed(check string, findings ...report.Finding) Result {
	if len(findings) == 0 {
		return Result{}
	}
	var codes []report.Code
	for _, f := range findings {
		if !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	failure := report.Check{Name: check, Result: report.Failed, Detail: joined(codes, asText), Codes: codes}
	return Result{Findings: findings, Checks: []report.Check{failure}}
}

// moot marks checks which, if they were skipped, leave no doubt about the verdict.
func (r Result) moot() Result {
	r.Checks = slices.Clone(r.Checks)
	for i := range r.Checks {
		r.Checks[i].Moot = true
	}
	return r
}

// Add appends other results.
func (r *Result) Add(others ...Result) {
	for _, other := range others {
		r.Findings = append(r.Findings, other.Findings...)
		r.Checks = append(r.Checks, other.Checks...)
	}
}

// Has reports whether there is a finding with one of the codes.
func (r Result) Has(codes ...report.Code) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return slices.Contains(codes, f.Code) })
}

// Broken reports whether a finding is an error.
func (r Result) Broken() bool { return slices.ContainsFunc(r.Findings, isError) }

// GravestFirst gives the errors and then the warnings, each in the order found,
// which runs from causes to their effects.
func (r Result) GravestFirst() []report.Finding {
	warnings := slices.DeleteFunc(slices.Clone(r.Findings), isError)
	return append(cluster.Where(r.Findings, isError), warnings...)
}

func isError(f report.Finding) bool { return f.Severity == report.SeverityError }

// mayPass gives the longest time for which a routine event could cause one of the findings.
func (r Result) mayPass() (longest time.Duration) {
	for _, f := range r.Findings {
		longest = max(longest, report.Describe(f.Code).Passes)
	}
	return longest
}

// unchecked names the skipped checks that could have changed the verdict.
func (r Result) unchecked() (names []string) {
	for _, check := range r.Checks {
		if check.Result == report.Skipped && !check.Moot {
			names = append(names, check.Name)
		}
	}
	return names
}

// hideSymptoms drops the findings that another one explains, by the table, and
// says so in their checks. A cause that is itself hidden hides nothing.
func (r *Result) hideSymptoms(foundElsewhere ...report.Finding) {
	all := slices.Concat(foundElsewhere, r.Findings)
	hiddenBy := map[report.Code]report.Code{}
	var shown []report.Finding
	for _, f := range r.Findings {
		if cause := causeOf(f, all); cause != "" {
			hiddenBy[f.Code] = cause
		} else {
			shown = append(shown, f)
		}
	}
	r.Findings = shown

	isHidden := func(code report.Code) bool { return hiddenBy[code] != "" && !r.Has(code) }
	for i := range r.Checks {
		check := &r.Checks[i]
		if !slices.ContainsFunc(check.Codes, isHidden) {
			continue
		}
		cause := hiddenBy[check.Codes[0]]
		check.Codes = slices.DeleteFunc(slices.Clone(check.Codes), isHidden)
		check.Detail = joined(check.Codes, asText)
		if len(check.Codes) == 0 {
			check.Result, check.Moot = report.Skipped, true
			check.Detail = fmt.Sprintf("can't be checked until %s is fixed", cause)
		}
	}
}

func causeOf(symptom report.Finding, all []report.Finding) report.Code {
	for _, f := range all {
		if f.Hides(symptom) && causeOf(f, all) == "" {
			return f.Code
		}
	}
	return ""
}

// NewFinding has the table's severity, and the table's fix where fix is empty.
func NewFinding(code report.Code, subject, message, fix string) report.Finding {
	return report.Finding{
		Code: code, Severity: report.Describe(code).Severity,
		Subject: subject, Message: message, Fix: cmp.Or(fix, report.UsualHint(code)),
	}
}

// NewError is [NewFinding] for the cases in which the table's Causes say that it is an error.
func NewError(code report.Code, subject, message, fix string) report.Finding {
	f := NewFinding(code, subject, message, fix)
	f.Severity = report.SeverityError
	return f
}

// NewWarning is [NewFinding] for the cases in which the table's Causes say that it is a warning.
func NewWarning(code report.Code, subject, message, fix string) report.Finding {
	f := NewFinding(code, subject, message, fix)
	f.Severity = report.SeverityWarning
	return f
}

// Failure is a failure as a finding, under its reason.
func Failure(f *report.Error, subject string) report.Finding {
	return NewError(f.Reason, subject, f.Message, f.Hint)
}
