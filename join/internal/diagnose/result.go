// Package diagnose turns facts into findings. It does no I/O and reads no
// clock. Only [Examine] needs a local agent: the rest take a pool
// as anyone can see it.
//
// Three habits run through it. A cause hides its symptoms. A probe that was not
// made, or was cut short, proves nothing. What can't be checked is skipped, with
// what would allow it.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Result is what was checked, in order, and what was found.
type Result struct {
	Findings []report.Finding
	Checks   []report.Check
}

// Add appends other results.
func (r *Result) Add(others ...Result) {
	for _, other := range others {
		r.Findings, r.Checks = append(r.Findings, other.Findings...), append(r.Checks, other.Checks...)
	}
}

// Has reports whether there is a finding with one of the codes.
func (r Result) Has(codes ...report.Code) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return slices.Contains(codes, f.Code) })
}

// Broken reports whether a finding is an error.
func (r Result) Broken() bool { return slices.ContainsFunc(r.Findings, isError) }

// MayPass gives the longest time for which a routine event could cause one of the findings.
func (r Result) MayPass() (longest time.Duration) {
	for _, f := range r.Findings {
		longest = max(longest, report.Describe(f.Code).Passes)
	}
	return longest
}

// GravestFirst gives the errors and then the warnings, each in the order found,
// which runs from causes to their effects.
func (r Result) GravestFirst() []report.Finding {
	errors := cluster.Where(r.Findings, isError)
	return append(errors, slices.DeleteFunc(slices.Clone(r.Findings), isError)...)
}

func isError(f report.Finding) bool { return f.Severity == report.SeverityError }

func passed(check, format string, args ...any) Result {
	return Result{Checks: []report.Check{{Name: check, Result: report.Passed, Detail: fmt.Sprintf(format, args...)}}}
}

func skipped(check, format string, args ...any) Result {
	return Result{Checks: []report.Check{{Name: check, Result: report.Skipped, Detail: fmt.Sprintf(format, args...)}}}
}

// moot is skipped, for a check whose outcome could not change the verdict.
func moot(check, format string, args ...any) Result {
	r := skipped(check, format, args...)
	r.Checks[0].Moot = true
	return r
}

// Unchecked names the skipped checks that could have changed the verdict.
func (r Result) Unchecked() (names []string) {
	for _, check := range r.Checks {
		if check.Result == report.Skipped && !check.Moot {
			names = append(names, check.Name)
		}
	}
	return names
}

// failed leaves the evidence to the findings, and names only their codes. Without findings there is no check.
func failed(check string, findings ...report.Finding) Result {
	if len(findings) == 0 {
		return Result{}
	}
	var codes []string
	for _, f := range findings {
		if !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	return Result{Findings: findings, Checks: []report.Check{{Name: check, Result: report.Failed, Detail: strings.Join(codes, ", ")}}}
}

// newFinding has the table's severity. newError and newWarning are for the exceptions that the table names.
func newFinding(code report.Code, subject, message, fix string) report.Finding {
	severity := report.Describe(code).Severity
	return report.Finding{Code: code, Severity: severity, Subject: subject, Message: message, Fix: fix}
}

func newError(code report.Code, subject, message, fix string) report.Finding {
	return report.Finding{Code: code, Severity: report.SeverityError, Subject: subject, Message: message, Fix: fix}
}

func newWarning(code report.Code, subject, message, fix string) report.Finding {
	return report.Finding{Code: code, Severity: report.SeverityWarning, Subject: subject, Message: message, Fix: fix}
}

// refusal is a finding under the code of a reason, with that reason's usual next step.
func refusal(reason report.Code, subject, message string) report.Finding {
	return newError(reason, subject, message, report.UsualHint(reason))
}

// listed names the first few of a list.
func listed[T any](items []T, name func(T) string) string {
	const most = 7
	if len(items) > most {
		return fmt.Sprintf("%s, %d more", all(items[:most], name), len(items)-most)
	}
	return all(items, name)
}

// all leaves out none, as a step that must be taken on each can't.
func all[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}

func nameOf(m cluster.Member) string { return m.Name }

func atGossipPort(m cluster.Member) string {
	if !m.Addr.IsValid() {
		return m.Name
	}
	return fmt.Sprintf("%s (%s)", m.Name, m.Addr)
}

// atRPCPort gives the address alone for a server that is known only as a Raft peer.
func atRPCPort(m cluster.Member) string {
	if addr := cluster.RPCAddr(&m).String(); addr != m.Name {
		return fmt.Sprintf("%s (%s)", m.Name, addr)
	}
	return m.Name
}

func countServers(n int) string { return cluster.Count(n, "server", "servers") }

// hideSymptoms drops the findings that another one explains, by the table, and
// says so in their checks. A cause that is itself hidden hides nothing.
func (r *Result) hideSymptoms(foundElsewhere ...report.Finding) {
	all := slices.Concat(foundElsewhere, r.Findings)
	var causeOf func(symptom report.Finding) report.Code
	causeOf = func(symptom report.Finding) report.Code {
		for _, f := range all {
			if f.Hides(symptom) && causeOf(f) == "" {
				return f.Code
			}
		}
		return ""
	}
	hidden := map[string]report.Code{}
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
		hidden[string(f.Code)] = causeOf(f)
		return hidden[string(f.Code)] != ""
	})
	for i := range r.Checks {
		if check := &r.Checks[i]; check.Result == report.Failed {
			codes := strings.Split(check.Detail, ", ")
			cause := hidden[codes[0]]
			codes = slices.DeleteFunc(codes, func(code string) bool { return hidden[code] != "" && !r.Has(report.Code(code)) })
			check.Detail = cmp.Or(strings.Join(codes, ", "), "a result of "+string(cause))
		}
	}
}
