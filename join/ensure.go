package join

import (
	"context"
	"time"
)

// denialPatience covers the moment after a join, before tokens start to work.
const denialPatience = 5 * time.Second

// Ensure joins the agent if it needs it, and verifies the result. It retries
// with backoff until the agent is joined, a failure proves permanent, the
// rounds run out or ctx ends. It then reports the last round that finished.
func (j *Joiner) Ensure(ctx context.Context) Report {
	r := j.newRun(ctx)
	defer r.close()
	j.memory.expireRefusals(time.Now())
	waits := r.newBackoff()

	var last Report
	var deniedSince time.Time
	for {
		willRetry := j.config.RetryMax == 0 || r.rounds < j.config.RetryMax
		result := r.round(ctx, joining, willRetry)
		if result.cutShort && !result.Joined && r.rounds > 1 {
			r.rounds--
			return r.stamp(last)
		}
		last = result.Report
		r.announce(last)
		if result.Joined || result.forGood || !willRetry {
			return r.stamp(last)
		}

		wait := jitter(waits.next(), j.random)
		if last.Reason.ExitCode() == exitDenied {
			if deniedSince.IsZero() {
				deniedSince = time.Now()
			}
			left := denialPatience - time.Since(deniedSince)
			if left <= 0 {
				return r.stamp(last)
			}
			wait = min(wait, left)
		} else {
			deniedSince = time.Time{}
		}
		if !sleep(ctx, wait) {
			return r.stamp(last)
		}
	}
}
