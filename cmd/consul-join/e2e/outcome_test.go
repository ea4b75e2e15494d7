package e2e

import (
	"net/netip"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
)

const soon = clitest.Soon

// outcome is a clitest.Outcome, under the short names that these tests use.
type outcome struct {
	t      *testing.T
	of     clitest.Outcome
	result clitest.Result
	report clitest.Report
}

func start(t *testing.T, command string, a *agent, args ...string) *clitest.Process {
	t.Helper()
	return clitest.Start(t, append([]string{command, "--json", "--http-addr", a.URL()}, args...)...)
}

func finish(t *testing.T, p *clitest.Process) outcome {
	t.Helper()
	o := p.Outcome()
	return outcome{t: t, of: o, result: o.Result, report: o.Report}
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

func (o outcome) exits(code int, reasons ...string) outcome {
	o.t.Helper()
	o.of.Exits(code, reasons...)
	return o
}

func (o outcome) joins() outcome {
	o.t.Helper()
	o.of.Joins()
	return o
}

func (o outcome) isJoined() outcome {
	o.t.Helper()
	o.of.IsJoined()
	return o
}

func (o outcome) atOnce() outcome {
	o.t.Helper()
	o.of.AtOnce()
	return o
}

func (o outcome) within(limit time.Duration) outcome {
	o.t.Helper()
	o.of.Within(limit)
	return o
}

func (o outcome) triedFor(timeout time.Duration) outcome {
	o.t.Helper()
	o.of.TriedFor(timeout)
	return o
}

func (o outcome) says(texts ...string) outcome {
	o.t.Helper()
	o.of.Says(texts...)
	return o
}

func (o outcome) warns(text string) outcome {
	o.t.Helper()
	o.of.Warns(text)
	return o
}

func (o outcome) finds(addr netip.AddrPort, states ...string) outcome {
	o.t.Helper()
	o.of.Finds(addr, states...)
	return o
}

func (o outcome) blames(addr netip.AddrPort, reason string) outcome {
	o.t.Helper()
	o.of.Blames(addr, reason)
	return o
}
