// Package inspect gathers what doctor, survey and preflight need, and hands it to diagnose.
package inspect

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/round"
	"github.com/consul-join/consul-join/join/report"
)

// Doctor says whether the agent really works, and if not, why. It needs no
// targets, never joins, and goes on where the agent's API is closed. node is
// nil where the agent's files were not read.
//
// The catalog, DNS and the token are examined only through a real agent's API.
// What ctx cuts short is skipped.
func Doctor(ctx context.Context, j *round.Joiner, node *cluster.NodeSettings) report.Diagnosis {
	began := time.Now()
	ctx, cancel := cluster.WithWrapUp(ctx)
	defer cancel()
	var log *report.AgentLog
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

	e.adviseRecovery(ctx, result.Findings)
	d := report.Diagnosis{Pool: e.config.Pool}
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

// aborted is the result of a run that had nothing to diagnose.
func aborted(cause *report.Error) diagnose.Result {
	return diagnose.Result{Findings: []report.Finding{diagnose.Failure(cause, "consul-join")}}
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
