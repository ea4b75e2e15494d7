package join

import (
	"context"
	"math"
	"time"
)

// run is the state of one call of a Joiner's method, across its rounds.
type run struct {
	*Joiner
	lookups *lookups
	began   time.Time
	rounds  int
	changed bool
	joined  bool // the last round's verdict
	// halfJoined is set after the agent refused a join over a node ID. The
	// target may have let it in all the same, and gossip then does the rest.
	halfJoined bool
	// lastHeard is when an address last answered, or the agent last tried one.
	lastHeard time.Time
}

// outcome is how a round ended.
type outcome struct {
	Report
	forGood  bool // another round would end the same way
	cutShort bool // by the end of the context
}

func (j *Joiner) newRun(ctx context.Context) *run {
	now := time.Now()
	return &run{Joiner: j, lookups: newLookups(ctx), began: now, lastHeard: now}
}

func (r *run) close() { r.lookups.close() }

func (r *run) round(ctx context.Context, purpose purpose, willRetry bool) outcome {
	r.rounds++
	r.memory.expireAliases(time.Now())
	result := newRound(r, purpose, willRetry).play(ctx)
	result.cutShort = expired(ctx)
	r.joined = result.Joined
	if r.joined && r.halfJoined {
		r.changed, r.halfJoined = true, false
	}
	return result
}

// stamp completes a round's report with the figures of the whole run.
func (r *run) stamp(report Report) Report {
	report.Pool, report.Rounds, report.Changed = r.config.Pool, r.rounds, r.changed
	report.ElapsedSeconds = secondsSince(r.began)
	return report
}

func secondsSince(began time.Time) float64 {
	return math.Round(time.Since(began).Seconds()*1e4) / 1e4
}

func (r *run) announce(report Report) {
	if r.config.OnRound != nil {
		r.config.OnRound(r.stamp(report))
	}
}

func (r *run) newBackoff() backoff {
	return backoff{min: r.config.BackoffMin, max: r.config.BackoffMax}
}
