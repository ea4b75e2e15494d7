package round

import (
	"context"
	"math"
	"time"

	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// Ensure makes rounds until the agent is joined, as join.Joiner.Ensure describes.
func (j *Joiner) Ensure(ctx context.Context) report.Report {
	r := j.newRun(ctx)
	defer r.close()
	j.memory.Expire(time.Now(), 0)
	waits := j.newBackoff()

	var last report.Report
	var denials observe.Denials
	for {
		willRetry := j.config.RetryMax == 0 || r.rounds < j.config.RetryMax
		j.memory.Expire(time.Now(), math.MaxInt64) // what the agent refused is not asked of it again
		result := r.joinIfNeeded(ctx, willRetry)
		if result.cutShort && result.report.Err() != nil && (last.Joined || !result.report.Joined) && r.rounds > 1 {
			r.rounds--
			return r.stamp(last)
		}
		if result.report.Joined && !last.Joined {
			waits = j.newBackoff() // the wait for a leader starts afresh
		}
		last = result.report
		r.announce(last)
		if last.Err() == nil || result.forGood && !last.Joined || !willRetry {
			return r.stamp(last)
		}

		wait := r.pause(last.Reason, &waits)
		if report.KindOf(last.Reason) == report.Denied {
			left := denials.Add()
			if left <= 0 {
				return r.stamp(last)
			}
			wait = min(wait, left)
		} else {
			denials = observe.Denials{}
		}
		r.rest(ctx, wait, last, nil)
		if ctx.Err() != nil {
			return r.stamp(last)
		}
	}
}
