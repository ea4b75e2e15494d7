// Package inspect gathers what doctor, survey and preflight need, and hands it to diagnose.
package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/report"
)

// wrapUp is kept back from a deadline, so that the whole command ends by it.
const wrapUp = 250 * time.Millisecond

// Diagnosis is the result of [Doctor].
type Diagnosis struct {
	// Healthy is set when no finding is an error, muted ones aside.
	Healthy bool `json:"healthy"`
	// Reason is empty unless the agent's API was closed or denied everything, or the run itself failed.
	Reason         report.Code         `json:"reason,omitempty"`
	Message        string              `json:"message"`
	Pool           cluster.Pool        `json:"pool"`
	ElapsedSeconds float64             `json:"elapsed_seconds"`
	Agent          *report.AgentReport `json:"agent"`    // nil when the agent did not say who it is
	Findings       []report.Finding    `json:"findings"` // gravest first
	Checks         []report.Check      `json:"checks"`
	// Unchecked names the skipped checks that could have changed the verdict.
	Unchecked []string `json:"unchecked"`
	// Log has the last errors of an agent that is down or failing, where they can be read.
	Log *cluster.AgentLog `json:"log,omitempty"`
}

// ExitCode returns the code that consul-join doctor exits with: that of the
// Reason if there is one, 1 for an error, and otherwise 0.
func (d Diagnosis) ExitCode() int {
	switch {
	case d.Reason != "":
		return d.Reason.ExitCode()
	case !d.Healthy:
		return report.CodeNotJoined.ExitCode()
	}
	return 0
}

// Doctor says whether the agent really works, and if not, why. It needs no
// targets, never joins, and goes on where the agent's API is closed. node is
// nil where the agent's files were not read.
//
// The catalog, DNS and the token are examined only through a real agent's API.
// What ctx cuts short is skipped.
func Doctor(ctx context.Context, j *round.Joiner, node *cluster.NodeSettings) Diagnosis {
	began := time.Now()
	ctx, cancel := withWrapUp(ctx)
	defer cancel()
	var log *cluster.AgentLog
	e, result := lookAgain(ctx, func() (*examination, diagnose.Result, bool) {
		e := newExamination(j, node)
		var result diagnose.Result
		if bug := cluster.Catch(func() {
			e.gather(ctx)
			if result = diagnose.Examine(&e.facts); e.facts.Log != nil || log == nil && e.isFailing(result) {
				log = e.readLog(ctx)
			}
		}); bug != nil {
			e.abort = bug
		}
		return e, result, e.abort == nil && !e.heardNoServer()
	})

	adviseRecovery(ctx, &e.prober, result.Findings, &e.facts.Self, e.facts.Pool.Members)
	d := Diagnosis{Pool: e.config.Pool}
	if e.isFailing(result) {
		d.Log = log
	}
	switch {
	case e.abort != nil:
		d.Reason, result = e.abort.Reason, aborted(e.abort)
	case e.facts.Busy && !result.Has(report.CodeAgentUnreachable):
	case e.facts.API != nil:
		d.Reason = e.facts.API.Reason
	default:
		d.Agent = e.agentReport()
	}
	d.Findings, d.Checks, d.Unchecked = orEmpty(result.GravestFirst()), orEmpty(result.Checks), orEmpty(result.Unchecked())
	d.ElapsedSeconds = cluster.SecondsSince(began)
	return d.Muting()
}

// lookAgain repeats a look while what it found may be a routine event, such as
// an election, and another look is worth the wait.
func lookAgain[T any](
	ctx context.Context, look func() (seen T, result diagnose.Result, worthAnother bool),
) (T, diagnose.Result) {
	const pause = 400 * time.Millisecond
	began := time.Now()
	seen, result, worthAnother := look()
	for worthAnother && time.Since(began) < result.MayPass() && cluster.Sleep(ctx, pause) {
		next, nextResult, again := look()
		if cluster.Expired(ctx) {
			break // it has skipped what it had no time for, and so would seem better
		}
		seen, result, worthAnother = next, nextResult, again
	}
	return seen, result
}

// Muting keeps the findings with these codes out of the verdict and the exit code, and marks them.
func (d Diagnosis) Muting(codes ...report.Code) Diagnosis {
	d.Findings, d.Healthy = orEmpty(d.Findings), true
	for i := range d.Findings {
		f := &d.Findings[i]
		if f.Muted = f.Muted || slices.Contains(codes, f.Code); !f.Muted && f.Severity == report.SeverityError {
			d.Healthy = false
		}
	}
	if len(d.Findings) > 0 && d.Findings[0].Muted {
		d.Reason = "" // what is wrong with the API comes first
	}
	d.Message = tally(d.Findings, d.Checks)
	return d
}

// aborted is the result of a run that had nothing to diagnose.
func aborted(cause *report.Error) diagnose.Result {
	return diagnose.Result{Findings: []report.Finding{diagnose.Failure(cause, "consul-join")}}
}

// tally sums up a command's findings and checks.
func tally(findings []report.Finding, checks []report.Check) string {
	severities, results := map[report.Severity]int{}, map[report.CheckResult]int{}
	var muted int
	for _, f := range findings {
		if f.Muted {
			muted++
		} else {
			severities[f.Severity]++
		}
	}
	for _, c := range checks {
		results[c.Result]++
	}
	var found []string
	for _, severity := range []report.Severity{report.SeverityError, report.SeverityWarning} {
		if n := severities[severity]; n > 0 {
			found = append(found, cluster.Count(n, string(severity), string(severity)+"s"))
		}
	}
	if muted > 0 {
		found = append(found, cluster.Count(muted, "muted finding", "muted findings"))
	}
	if len(found) == 0 {
		found = []string{"no finding"}
	}
	return fmt.Sprintf("%s; %d of %d checks passed, %d skipped",
		strings.Join(found, " and "), results[report.Passed], len(checks), results[report.Skipped])
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
