package round

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// Resolve gives the targets' addresses, and contacts none of them. It asks the
// agent only for its gossip port, which it can do without, and for its
// retry_join when there are no targets.
func (j *Joiner) Resolve(ctx context.Context) report.Report {
	run := j.newRun(ctx)
	defer run.close()
	r := run.newRound(rule.Pace{})
	if failure := r.resolve(ctx); failure != nil {
		return run.stamp(r.report(rule.Decision{}, failure))
	}

	found := len(r.facts.Addresses)
	result := report.Fail(report.CodeResolved, "%s", cluster.Count(found, "address", "addresses"))
	if found == 0 {
		result = r.targets.Unresolved()
	}
	outcome := r.report(rule.Decision{}, result)
	outcome.Warn(r.targets.Warnings(found > 0, r.pace.OutOfTime)...)
	outcome.Targets = r.targetReports(r.words(rule.Decision{}))
	return run.stamp(outcome)
}

func (r *round) resolve(ctx context.Context) *report.Error {
	if len(r.config.Targets) > 0 {
		r.targets = r.run.lookUp(r.config.Targets)
	} else if err := r.open(ctx); err != nil && err.Reason == report.CodeAgentUnreachable {
		return report.Fail(err.Reason, "no target was given, and %s", err.Message).
			WithHint(cmp.Or(err.Hint, "give a target; or, to use the agent's retry_join, start the agent or correct "+
				"the Address option"))
	} else if err != nil || r.noTargets != nil {
		return cmp.Or(err, r.noTargets)
	}
	for {
		if err := r.update(ctx); err != nil {
			return err
		}
		if r.pace.Resolving == 0 || r.pace.OutOfTime {
			break
		}
		r.observe(ctx, rule.Decision{Patience: time.Hour})
	}

	needsPort := slices.ContainsFunc(r.facts.Addresses, func(a cluster.Address) bool { return !a.PortGiven })
	if !needsPort || r.facts.Self != nil || r.config.Port != 0 {
		return nil
	}
	briefly, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	r.facts.Self, _ = observe.ReadSelf(briefly, r.config.Agent.Self) // without an agent, the usual port serves
	return r.update(ctx)
}
