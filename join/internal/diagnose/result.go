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
)

// Result is what was checked, in order, and what was found.
type Result struct {
	Findings []cluster.Finding
	Checks   []cluster.Check
}

// Add appends other results.
func (r *Result) Add(others ...Result) {
	for _, other := range others {
		r.Findings, r.Checks = append(r.Findings, other.Findings...), append(r.Checks, other.Checks...)
	}
}

// Has reports whether there is a finding with one of the codes.
func (r Result) Has(codes ...cluster.Code) bool {
	return slices.ContainsFunc(r.Findings, func(f cluster.Finding) bool { return slices.Contains(codes, f.Code) })
}

// Broken reports whether a finding is an error.
func (r Result) Broken() bool { return slices.ContainsFunc(r.Findings, isError) }

// MayPass gives the longest time for which a routine event could cause one of the findings.
func (r Result) MayPass() (longest time.Duration) {
	for _, f := range r.Findings {
		longest = max(longest, cluster.Describe(f.Code).Passes)
	}
	return longest
}

// GravestFirst gives the errors and then the warnings, each in the order found,
// which runs from causes to their effects.
func (r Result) GravestFirst() []cluster.Finding {
	errors := cluster.Where(r.Findings, isError)
	return append(errors, slices.DeleteFunc(slices.Clone(r.Findings), isError)...)
}

func isError(f cluster.Finding) bool { return f.Severity == cluster.SeverityError }

func passed(check, format string, args ...any) Result {
	return Result{Checks: []cluster.Check{{Name: check, Result: cluster.Passed, Detail: fmt.Sprintf(format, args...)}}}
}

func skipped(check, format string, args ...any) Result {
	return Result{Checks: []cluster.Check{{Name: check, Result: cluster.Skipped, Detail: fmt.Sprintf(format, args...)}}}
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
		if check.Result == cluster.Skipped && !check.Moot {
			names = append(names, check.Name)
		}
	}
	return names
}

// failed leaves the evidence to the findings, and names only their codes. Without findings there is no check.
func failed(check string, findings ...cluster.Finding) Result {
	if len(findings) == 0 {
		return Result{}
	}
	var codes []string
	for _, f := range findings {
		if !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	return Result{Findings: findings, Checks: []cluster.Check{{Name: check, Result: cluster.Failed, Detail: strings.Join(codes, ", ")}}}
}

// newFinding has the table's severity. newError and newWarning are for the exceptions that the table names.
func newFinding(code cluster.Code, subject, message, fix string) cluster.Finding {
	severity := cluster.Describe(code).Severity
	return cluster.Finding{Code: code, Severity: severity, Subject: subject, Message: message, Fix: fix}
}

func newError(code cluster.Code, subject, message, fix string) cluster.Finding {
	return cluster.Finding{Code: code, Severity: cluster.SeverityError, Subject: subject, Message: message, Fix: fix}
}

func newWarning(code cluster.Code, subject, message, fix string) cluster.Finding {
	return cluster.Finding{Code: code, Severity: cluster.SeverityWarning, Subject: subject, Message: message, Fix: fix}
}

// refusal is a finding under the code of a reason, with that reason's usual next step.
func refusal(reason cluster.Code, subject, message string) cluster.Finding {
	return newError(reason, subject, message, cluster.UsualHint(reason))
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
func (r *Result) hideSymptoms(foundElsewhere ...cluster.Finding) {
	all := slices.Concat(foundElsewhere, r.Findings)
	var causeOf func(symptom cluster.Finding) cluster.Code
	causeOf = func(symptom cluster.Finding) cluster.Code {
		for _, f := range all {
			if f.Hides(symptom) && causeOf(f) == "" {
				return f.Code
			}
		}
		return ""
	}
	hidden := map[string]cluster.Code{}
	r.Findings = slices.DeleteFunc(r.Findings, func(f cluster.Finding) bool {
		hidden[string(f.Code)] = causeOf(f)
		return hidden[string(f.Code)] != ""
	})
	for i := range r.Checks {
		if check := &r.Checks[i]; check.Result == cluster.Failed {
			codes := strings.Split(check.Detail, ", ")
			cause := hidden[codes[0]]
			codes = slices.DeleteFunc(codes, func(code string) bool { return hidden[code] != "" && !r.Has(cluster.Code(code)) })
			check.Detail = cmp.Or(strings.Join(codes, ", "), "a result of "+string(cause))
		}
	}
}
