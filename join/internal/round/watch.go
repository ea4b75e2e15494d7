package round

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// settlingTime is how long after news a finding is followed closely, since it may well pass.
const settlingTime = 30 * time.Second

// watcher is one call of Watch.
type watcher struct {
	*run
	last  report.Report
	waits backoff

	state    localState // as the last round began
	members  int        // alive in the agent's LAN pool then
	lastNews time.Time

	raft      cluster.Raft // as the last full round read it
	quietLeft int          // how many more rounds may rest on that
}

// Watch makes rounds until ctx ends, as join.Joiner.Watch describes.
func (j *Joiner) Watch(ctx context.Context, reload func() (*Config, error)) report.Report {
	w := &watcher{run: j.newRun(ctx), waits: j.newBackoff(), lastNews: time.Now()}
	defer w.close()
	w.outlivesBadTargets, w.watching = true, true

	for {
		var reloadErr error
		if w.rounds > 0 && reload != nil {
			reloadErr = w.reload(reload)
		}
		result := w.nextRound(ctx)
		if result.cutShort && w.rounds > 1 {
			return w.last
		}
		outcome := &result.report
		if reloadErr != nil {
			outcome.Warnings = append(outcome.Warnings, "the changed configuration can't be used, "+
				"so the last good settings stay in use: "+reloadErr.Error())
		}
		if outcome.Reason == report.CodeWouldMerge || outcome.Reason == report.CodeServersPaused {
			remedy := "SIGHUP"
			if j.config.KeepRefusals {
				remedy = "a restart"
			}
			outcome.Hint += ". consul-join remembers this refusal: " +
				"once the old cluster is gone for good, " + remedy + " makes it forget the refusal"
		}
		w.last = w.stamp(*outcome)
		if result.cutShort {
			return w.last
		}
		w.announce(w.last)
		w.restUntilNews(ctx, w.wait(result))
		if ctx.Err() != nil {
			return w.last
		}
	}
}

func (w *watcher) nextRound(ctx context.Context) outcome {
	j := w.joiner
	w.changed, w.warnings = false, nil
	// The agent's own refusals are tried again, at the slowest pace.
	j.memory.Expire(time.Now(), j.config.BackoffMax/2)
	if w.wasJoined {
		w.lastJoined, w.lastHeard = time.Now(), time.Now() // an outage starts now, and not with the rest before it
	}

	// This comes first, so that whatever changes during the round is news afterwards.
	before := w.state
	if !w.denied() {
		w.state, w.members = j.pollAgent(ctx)
	}
	if w.quietLeft > 0 && w.state == before {
		w.quietLeft--
		if reported, same := w.quietRound(ctx); same {
			return outcome{report: reported, cutShort: cluster.Expired(ctx)}
		}
		w.lastNews = time.Now()
		w.lookups.IgnoreTTLs()
	}

	result := w.joinIfNeeded(ctx, true)
	w.raft, w.quietLeft = result.raft, 0
	// Peers that differ from the alive servers are about to change, and no local state would show it.
	if result.report.Ready && len(w.raft.Peers) > 0 && len(w.raft.Peers) == w.state.knownServers {
		w.quietLeft = maxQuietRounds
	}
	return result
}

// denied reports whether ACLs hide the agent's local state. It would log each poll as an error.
func (w *watcher) denied() bool {
	return w.state.failure == report.CodeAccessDenied && w.last.Agent == nil
}

// wait gives the time to the next round, should there be no news.
func (w *watcher) wait(result outcome) time.Duration {
	j, last := w.joiner, result.report
	isServer := last.Agent != nil && last.Agent.Role == report.RoleServer
	switch {
	case last.Reason == report.CodeNotReady, last.Joined && !last.Ready && isServer: // a server asks only itself
		return jitter(min(w.waits.next(), j.config.Interval), j.random)
	case !last.Joined && result.forGood:
		return jitter(j.config.BackoffMax, j.random)
	case !last.Joined:
		return w.pause(last.Reason, &w.waits)
	}
	w.waits = j.newBackoff()
	if !last.Ready || w.denied() || len(last.Findings) > 0 && time.Since(w.lastNews) < settlingTime {
		return jitter(min(j.config.Interval, j.config.BackoffMax), j.random)
	}
	return jitter(j.config.Interval, j.random)
}

// restUntilNews rests between rounds, and has the next one start afresh if news or Wake cuts that short.
func (w *watcher) restUntilNews(ctx context.Context, wait time.Duration) {
	j := w.joiner
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var woken, news bool
	share := j.random.Float64()
	cluster.Together(func() {
		defer cancel()
		woken = w.rest(ctx, wait, w.last, j.wake)
	}, func() {
		if !w.denied() {
			defer cancel()
			news = w.awaitNews(ctx, share)
		}
	})
	if woken {
		if !j.config.KeepRefusals {
			j.memory.ForgetRefusals()
		}
		w.lookups.DiscardUnread()
	}
	if woken || news {
		w.startAfresh()
	}
}

func (w *watcher) startAfresh() {
	w.waits, w.lastNews, w.quietLeft = w.joiner.newBackoff(), time.Now(), 0
	w.lookups.IgnoreTTLs()
}

func (w *watcher) reload(reload func() (*Config, error)) error {
	config, err := reload()
	if config == nil || err != nil {
		return err
	}
	if err := w.joiner.configure(*config); err != nil {
		return err
	}
	w.startAfresh()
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
