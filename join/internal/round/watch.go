package round

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Watch makes rounds until ctx ends, as join.Joiner.Watch describes.
func (j *Joiner) Watch(ctx context.Context, reload func() (*Config, error)) cluster.Report {
	r := j.newRun(ctx)
	defer r.close()
	r.outlivesBadTargets = true
	waits := j.newBackoff()

	var last cluster.Report
	for {
		var reloadErr error
		if r.rounds > 0 && reload != nil {
			reloadErr = j.reload(ctx, reload)
		}
		r.changed, r.warnings = false, nil
		// The agent's own refusals are tried again, at the slowest pace.
		j.memory.Expire(time.Now(), j.config.BackoffMax/2)

		result := r.joinIfNeeded(ctx, true)
		if result.cutShort && r.rounds > 1 {
			return last
		}
		if reloadErr != nil {
			result.report.Warnings = append(result.report.Warnings, "the settings in use are the last good ones: "+reloadErr.Error())
		}
		if reason := result.report.Reason; reason == cluster.ReasonWouldMerge || reason == cluster.ReasonServersPaused {
			remedy := "SIGHUP"
			if j.config.KeepRefusals {
				remedy = "a restart"
			}
			result.report.Hint += "; once the old cluster is gone for good, " + remedy + " makes this process forget the refusal"
		}
		last = r.stamp(result.report)
		if result.cutShort {
			return last
		}
		r.announce(last)

		var wait time.Duration
		switch {
		case last.Reason == cluster.ReasonNotReady:
			wait = jitter(min(waits.next(), j.config.Interval), j.random)
		case last.Joined:
			wait, waits = jitter(j.config.Interval, j.random), j.newBackoff()
		case result.forGood:
			wait = jitter(j.config.BackoffMax, j.random)
		default:
			wait = r.pause(last.Reason, &waits)
		}

		if r.rest(ctx, wait, last, j.wake) {
			if !j.config.KeepRefusals {
				j.memory.ForgetRefusals()
			}
			r.lookups.DiscardUnread()
			waits = j.newBackoff()
		}
		if ctx.Err() != nil {
			return last
		}
	}
}

func (j *Joiner) reload(ctx context.Context, reload func() (*Config, error)) error {
	config, err := reload()
	if config == nil || err != nil {
		return err
	}
	if err := j.configure(ctx, *config); err != nil {
		return err
	}
	return nil
}

// Wake makes Watch start a round as soon as the one under way has ended. Unless
// [Config.KeepRefusals] is set, it also forgets which addresses it has refused.
func (j *Joiner) Wake() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}
