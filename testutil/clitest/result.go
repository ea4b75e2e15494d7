package clitest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

// Result is what a finished run left behind. Its Want methods return it, so
// that they can be chained.
type Result struct {
	Args           []string
	Code           int // -1 if a signal ended the process
	Stdout, Stderr string
	Elapsed        time.Duration // from the start until it was waited for

	t testing.TB
}

// String is the whole run, for a failure message.
func (r Result) String() string {
	return fmt.Sprintf("consul-join %.600s\nexit code %d after %v\n--- stdout\n%.4000s\n--- stderr\n%.4000s",
		strings.Join(r.Args, " "), r.Code, r.Elapsed.Round(time.Millisecond), r.Stdout, r.Stderr)
}

// WantCode stops the test unless the run exited with code.
func (r Result) WantCode(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit code %d from %s", code, r)
	}
	return r
}

// WantOutput fails the test unless each text is on one of the streams.
func (r Result) WantOutput(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Errorf("want %q in the output of %s", text, r)
		}
	}
	return r
}

// WantNoOutput fails the test if one of the texts is on either stream.
func (r Result) WantNoOutput(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Errorf("want no %q in the output of %s", text, r)
		}
	}
	return r
}

// Report decodes the output of --json, which must be exactly one object.
func (r Result) Report() Report {
	r.t.Helper()
	var report Report
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		r.t.Fatalf("want one JSON object (%v) from %s", err, r)
	}
	return report
}

// Report is the object that --json prints. It is declared here, apart from the
// product's own type, so that renaming a field there breaks the tests as it
// would break a script.
type Report struct {
	Joined         bool           `json:"joined"`
	Confirmed      bool           `json:"confirmed"`
	Changed        bool           `json:"changed"`
	Reason         string         `json:"reason"`
	Message        string         `json:"message"`
	Hint           string         `json:"hint"`
	Warnings       []string       `json:"warnings"`
	Pool           string         `json:"pool"`
	Rounds         int            `json:"rounds"`
	ElapsedSeconds float64        `json:"elapsed_seconds"`
	Agent          map[string]any `json:"agent"`
	Targets        []Target       `json:"targets"`
}

// Target is one target of a Report.
type Target struct {
	Target    string    `json:"target"`
	CNAMEs    []string  `json:"cnames"`
	Error     string    `json:"error"`
	Addresses []Address `json:"addresses"`
}

// Address is one address of a Target.
type Address struct {
	Address string `json:"address"`
	State   string `json:"state"`
	Member  string `json:"member"`
	Reason  string `json:"reason"`
}

// Address returns the entry for addr, or the zero value if no target has it.
func (r Report) Address(addr fmt.Stringer) Address {
	for _, target := range r.Targets {
		for _, entry := range target.Addresses {
			if entry.Address == addr.String() {
				return entry
			}
		}
	}
	return Address{}
}
