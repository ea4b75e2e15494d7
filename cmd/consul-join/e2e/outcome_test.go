package e2e

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
)

// soon is far longer than anything quick takes on a busy machine, and far
// shorter than ensure's default deadline.
const soon = 30 * time.Second

// outcome is a finished run with --json. Its assertions can be chained.
type outcome struct {
	t      *testing.T
	result clitest.Result
	report clitest.Report
}

func start(t *testing.T, command string, a *agent, args ...string) *clitest.Process {
	t.Helper()
	return clitest.Start(t, append([]string{command, "--json", "--http-addr", a.URL()}, args...)...)
}

func finish(t *testing.T, p *clitest.Process) outcome {
	t.Helper()
	result := p.Wait()
	return outcome{t: t, result: result, report: result.Report()}
}

func check(t *testing.T, a *agent, args ...string) outcome {
	t.Helper()
	return finish(t, start(t, "check", a, args...))
}

func ensure(t *testing.T, a *agent, args ...string) outcome {
	t.Helper()
	return finish(t, start(t, "ensure", a, args...))
}

func explain(t *testing.T, a *agent, args ...string) outcome {
	t.Helper()
	return finish(t, start(t, "explain", a, args...))
}

// exits asserts the exit code, one of the reasons, and what holds for every report.
func (o outcome) exits(code int, reasons ...string) outcome {
	o.t.Helper()
	o.result.WantCode(code)
	if !slices.Contains(reasons, o.report.Reason) {
		o.t.Fatalf("want reason %s from %s", strings.Join(reasons, " or "), o.result)
	}
	if o.report.Joined != (code == 0) {
		o.t.Errorf("joined disagrees with the exit code of %s", o.result)
	}
	if o.report.Message == "" || code != 0 && o.report.Hint == "" {
		o.t.Errorf("want a message, and a hint on failure, from %s", o.result)
	}
	return o
}

// joins asserts success, and that this run brought it about.
func (o outcome) joins() outcome {
	o.t.Helper()
	if o.exits(0, "joined"); !o.report.Changed {
		o.t.Errorf("want changed from %s", o.result)
	}
	return o
}

// isJoined asserts success with nothing changed.
func (o outcome) isJoined() outcome {
	o.t.Helper()
	if o.exits(0, "joined"); o.report.Changed {
		o.t.Errorf("want no change from %s", o.result)
	}
	return o
}

// atOnce asserts that the run did not retry its way to a deadline. It spares
// two rounds for a machine so busy that a step ran out of time.
func (o outcome) atOnce() outcome {
	o.t.Helper()
	if o.report.Rounds > 3 {
		o.t.Errorf("want no retries from %s", o.result)
	}
	return o.within(soon)
}

func (o outcome) within(limit time.Duration) outcome {
	o.t.Helper()
	if o.result.Elapsed > limit {
		o.t.Errorf("want an end within %v from %s", limit, o.result)
	}
	return o
}

// triedFor asserts that the run kept trying until its deadline.
func (o outcome) triedFor(timeout time.Duration) outcome {
	o.t.Helper()
	// It may give up a little early, when no further round would fit.
	if o.result.Elapsed < timeout/2 || o.report.Rounds < 2 {
		o.t.Errorf("want retries for %v from %s", timeout, o.result)
	}
	return o.within(timeout + soon)
}

// says asserts that each text is in the message or the hint.
func (o outcome) says(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.report.Message+"\n"+o.report.Hint, text) {
			o.t.Errorf("want %q in the message or hint of %s", text, o.result)
		}
	}
	return o
}

func (o outcome) warns(text string) outcome {
	o.t.Helper()
	if !strings.Contains(strings.Join(o.report.Warnings, "\n"), text) {
		o.t.Errorf("want a warning with %q from %s", text, o.result)
	}
	return o
}

// finds asserts that addr is in one of the states.
func (o outcome) finds(addr netip.AddrPort, states ...string) outcome {
	o.t.Helper()
	if got := o.report.Address(addr).State; !slices.Contains(states, got) {
		o.t.Errorf("%s is %q, want %s, in %s", addr, got, strings.Join(states, " or "), o.result)
	}
	return o
}

// blames asserts the reason that is given for addr.
func (o outcome) blames(addr netip.AddrPort, reason string) outcome {
	o.t.Helper()
	if got := o.report.Address(addr).Reason; got != reason {
		o.t.Errorf("%s has reason %q, want %s, in %s", addr, got, reason, o.result)
	}
	return o
}
