package clitest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Diagnosis is the findings and checks of a run with --json. Like Report, it is
// declared apart from the product's types. Its assertions can be chained.
type Diagnosis struct {
	Findings []struct {
		Code, Severity, Subject, Message, Fix string
		Steps                                 []struct{ Text, Verbatim string }
	}
	Checks []struct{ Name, Result, Detail string }
	Result Result `json:"-"`
}

// Diagnosis decodes the output of --json, which must be exactly one object.
func (r Result) Diagnosis() Diagnosis {
	r.t.Helper()
	d := Diagnosis{Result: r}
	if err := json.Unmarshal([]byte(r.Stdout), &d); err != nil {
		r.t.Fatalf("want one JSON object (%v) from %s", err, r)
	}
	if testing.Verbose() {
		r.t.Logf("%s after %v", r.Stdout, r.Elapsed)
	}
	return d
}

// Finds requires the exit code, and exactly these findings in this order, each as "severity code".
func (d Diagnosis) Finds(exitCode int, want ...string) Diagnosis {
	t := d.Result.t
	t.Helper()
	var got []string
	for _, f := range d.Findings {
		got = append(got, f.Severity+" "+f.Code)
		if f.Subject == "" || f.Message == "" || f.Fix == "" {
			t.Errorf("%+v is not whole", f)
		}
	}
	if !slices.Equal(got, want) || d.Result.Code != exitCode {
		t.Fatalf("got %q, want %q and exit code %d from %s", got, want, exitCode, d.Result)
	}
	return d
}

// FailsWith requires this error and no other. It is for an incident that may
// also be seen half-way, and so leaves the warnings open.
func (d Diagnosis) FailsWith(code string) Diagnosis {
	d.Result.t.Helper()
	want := []string{"error " + code}
	for _, f := range d.Findings {
		if f.Severity == "warning" {
			want = append(want, "warning "+f.Code)
		}
	}
	return d.Finds(1, want...)
}

// Says requires each text in the first finding.
func (d Diagnosis) Says(texts ...string) Diagnosis {
	d.Result.t.Helper()
	for _, text := range texts {
		if f := d.Findings[0]; !strings.Contains(fmt.Sprintln(f.Message, f.Fix, f.Steps), text) {
			d.Result.t.Errorf("want %q in %+v", text, f)
		}
	}
	return d
}

// Skips requires exactly these checks to be skipped, and none to fail without a finding.
func (d Diagnosis) Skips(want ...string) Diagnosis {
	t := d.Result.t
	t.Helper()
	var got []string
	for _, check := range d.Checks {
		if check.Result == "skipped" {
			got = append(got, check.Name)
		}
		if check.Detail == "" || check.Result == "failed" && len(d.Findings) == 0 {
			t.Errorf("%+v in %s", check, d.Result)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("skipped %q, want %q, in %s", got, want, d.Result)
	}
	return d
}
