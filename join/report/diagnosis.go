package report

import (
	"slices"
	"time"
)

// Diagnosis is the result of Joiner.Doctor in package join, and what doctor --json prints.
type Diagnosis struct {
	// Healthy is set when no finding is an error, muted ones aside.
	Healthy bool `json:"healthy"`
	// Reason is empty unless the agent's API was closed or denied everything, or the run itself failed.
	Reason         Code         `json:"reason,omitempty"`
	Message        string       `json:"message"`
	Pool           Pool         `json:"pool"`
	ElapsedSeconds float64      `json:"elapsed_seconds"`
	Agent          *AgentReport `json:"agent"`    // nil when the agent did not say who it is
	Findings       []Finding    `json:"findings"` // gravest first
	Checks         []Check      `json:"checks"`
	// Unchecked names the skipped checks that could have changed the verdict.
	Unchecked []string `json:"unchecked"`
	// Log has the last errors of an agent that is down or failing, where they can be read.
	Log *AgentLog `json:"log,omitempty"`
}

// ExitCode returns the code that consul-join doctor exits with: that of the
// Reason if there is one, 1 for an error, and otherwise 0.
func (d Diagnosis) ExitCode() int {
	switch {
	case d.Reason != "":
		return d.Reason.ExitCode()
	case !d.Healthy:
		return CodeNotJoined.ExitCode()
	}
	return 0
}

// Muting keeps the findings with these codes out of the verdict and the exit code, and marks them.
func (d Diagnosis) Muting(codes ...Code) Diagnosis {
	d.Findings, d.Healthy = append([]Finding{}, d.Findings...), true
	for i := range d.Findings {
		f := &d.Findings[i]
		f.Muted = f.Muted || slices.Contains(codes, f.Code)
		if !f.Muted && f.Severity == SeverityError {
			d.Healthy = false
		}
	}
	if len(d.Findings) > 0 && d.Findings[0].Muted {
		d.Reason = "" // what is wrong with the API comes first
	}
	d.Message = Tally(d.Findings, d.Checks)
	return d
}

// AgentLog is the end of what an agent has complained of, without its secrets.
type AgentLog struct {
	Source string   `json:"source"`
	Lines  []string `json:"lines"` // oldest first
	// LastError is the line that most likely says why it stopped.
	LastError string `json:"-"`
	// Repeated has each error that it has logged more than once, the latest first.
	Repeated []RepeatedError `json:"-"`
	// Elections are the times at which it heard of a new leader, the latest first.
	Elections []time.Time `json:"-"`
}

// RepeatedError is a line of a log, and the times of those that differ from it only in their numbers.
type RepeatedError struct {
	Line  string
	Times []time.Time // the latest first
}
