package round

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

// Check says whether the agent is joined. It makes one round, and never joins.
func (j *Joiner) Check(ctx context.Context) report.Report {
	run := j.newRun(ctx)
	defer run.close()
	r := run.newRound(rule.Pace{})
	return run.stamp(r.assess(ctx, r.report(r.play(ctx, rule.Decide))))
}

// Explain is Check, but it looks at every address and fills in [Report.Plan].
func (j *Joiner) Explain(ctx context.Context) report.Report {
	run := j.newRun(ctx)
	defer run.close()
	r := run.newRound(rule.Pace{})
	d, failure := r.play(ctx, rule.DecideThoroughly)
	r.findKeys(ctx) // the report names their source, even if no look needed them
	result := r.assess(ctx, r.report(d, failure))
	if failure == nil {
		result.Warn(r.words(d).Details()...)
	}
	d.Verdict = verdictOf(d, failure)
	result.Plan = wording.Plan(d, observe.DenialPatience)
	if result.Reason == report.CodeNotReady {
		result.Plan = "wait for a leader, and exit 1 if none answers before its deadline"
	}
	return run.stamp(result)
}
