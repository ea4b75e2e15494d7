package clitest

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

// Soon is far longer than anything quick takes on a busy machine, and far
// shorter than ensure's default deadline.
const Soon = 30 * time.Second

// Outcome is a finished run with --json. Its assertions can be chained.
type Outcome struct {
	Result Result
	Report Report

	t testing.TB
}

// Outcome waits for a run with --json to end.
func (p *Process) Outcome() Outcome {
	p.t.Helper()
	result := p.Wait()
	return Outcome{Result: result, Report: result.Report(), t: p.t}
}

// Exits asserts the exit code, one of the reasons, and what holds for every report.
func (o Outcome) Exits(code int, reasons ...string) Outcome {
	o.t.Helper()
	o.Result.WantCode(code)
	if !slices.Contains(reasons, o.Report.Reason) {
		o.t.Fatalf("want reason %s from %s", strings.Join(reasons, " or "), o.Result)
	}
	if o.Report.Joined != (code == 0) {
		o.t.Errorf("joined disagrees with the exit code of %s", o.Result)
	}
	if o.Report.Confirmed && !o.Report.Joined {
		o.t.Errorf("confirmed without joined in %s", o.Result)
	}
	if o.Report.Message == "" || code != 0 && o.Report.Hint == "" {
		o.t.Errorf("want a message, and a hint on failure, from %s", o.Result)
	}
	return o
}

// Joins asserts success, and that this run brought it about.
func (o Outcome) Joins() Outcome {
	o.t.Helper()
	if o.Exits(0, "joined"); !o.Report.Changed {
		o.t.Errorf("want changed from %s", o.Result)
	}
	return o
}

// IsJoined asserts success with nothing changed.
func (o Outcome) IsJoined() Outcome {
	o.t.Helper()
	if o.Exits(0, "joined"); o.Report.Changed {
		o.t.Errorf("want no change from %s", o.Result)
	}
	return o
}

// AtOnce asserts that the run did not retry its way to a deadline. It spares
// two rounds for a machine so busy that a step ran out of time.
func (o Outcome) AtOnce() Outcome {
	o.t.Helper()
	if o.Report.Rounds > 3 {
		o.t.Errorf("want no retries from %s", o.Result)
	}
	return o.Within(Soon)
}

// Within asserts that the run ended by a generous deadline.
func (o Outcome) Within(limit time.Duration) Outcome {
	o.t.Helper()
	if o.Result.Elapsed > limit {
		o.t.Errorf("want an end within %v from %s", limit, o.Result)
	}
	return o
}

// TriedFor asserts that the run kept trying until its deadline.
func (o Outcome) TriedFor(timeout time.Duration) Outcome {
	o.t.Helper()
	// It may give up a little early, when no further round would fit.
	if o.Result.Elapsed < timeout/2 || o.Report.Rounds < 2 {
		o.t.Errorf("want retries for %v from %s", timeout, o.Result)
	}
	return o.Within(timeout + Soon)
}

// Says asserts that each text is in the message or the hint.
func (o Outcome) Says(texts ...string) Outcome {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.Report.Message+"\n"+o.Report.Hint, text) {
			o.t.Errorf("want %q in the message or hint of %s", text, o.Result)
		}
	}
	return o
}

// Warns asserts that text is in a warning.
func (o Outcome) Warns(text string) Outcome {
	o.t.Helper()
	if !strings.Contains(strings.Join(o.Report.Warnings, "\n"), text) {
		o.t.Errorf("want a warning with %q from %s", text, o.Result)
	}
	return o
}

// Finds asserts that addr is in one of the states.
func (o Outcome) Finds(addr netip.AddrPort, states ...string) Outcome {
	o.t.Helper()
	if got := o.Report.Address(addr).State; !slices.Contains(states, got) {
		o.t.Errorf("%s is %q, want %s, in %s", addr, got, strings.Join(states, " or "), o.Result)
	}
	return o
}

// Blames asserts the reason that is given for addr.
func (o Outcome) Blames(addr netip.AddrPort, reason string) Outcome {
	o.t.Helper()
	if got := o.Report.Address(addr).Reason; got != reason {
		o.t.Errorf("%s has reason %q, want %s, in %s", addr, got, reason, o.Result)
	}
	return o
}

// Confirmed asserts whether the cluster was seen to list the agent.
func (o Outcome) Confirmed(want bool) Outcome {
	o.t.Helper()
	if o.Report.Confirmed != want {
		o.t.Errorf("want confirmed to be %t in %s", want, o.Result)
	}
	return o
}
