package round

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

// run is one call of a Joiner's method, across its rounds.
type run struct {
	joiner             *Joiner
	lookups            *targets.Lookups
	outlivesBadTargets bool
	watching           bool // its rounds also say how the cluster is doing

	elections checks.Elections // that a watcher beside a server has seen

	agentWasDown bool // in the last round

	lastJoined time.Time // or the start, of this run or of the agent
	began      time.Time
	rounds     int
	changed    bool
	wasJoined  bool     // the last round's verdict
	warnings   []string // about its joins
	// mayBeAdmitted is set after a join whose effect the agent's own list can't
	// show: one made to be listed, or one that the agent refused over a node ID
	// although the target may have let it in.
	mayBeAdmitted bool
	unlistedSince time.Time // zero unless the last round's reason was not_listed
	// lastHeard is when an address last answered, or the agent last tried one.
	lastHeard time.Time
}

func (j *Joiner) newRun(ctx context.Context) *run {
	now := time.Now()
	return &run{joiner: j, lookups: targets.NewLookups(ctx), began: now, lastJoined: now, lastHeard: now}
}

func (r *run) close() { r.lookups.Close() }

func (r *run) lookUp(list []discover.Target) *targets.List {
	return r.lookups.Begin(r.joiner.config.Resolver.Resolve, list, r.wasJoined)
}

func (r *run) newRound(pace rule.Pace) *round {
	r.rounds++
	pace.LookedAt, pace.Renewed = map[netip.AddrPort]time.Duration{}, map[netip.AddrPort]bool{}
	return &round{
		run: r, config: &r.joiner.config, pace: pace, began: time.Now(),
		facts: rule.Facts{
			Policy: r.joiner.config.Policy, Memory: r.joiner.memory,
			Seen: map[netip.AddrPort]*rule.Seen{}, Joins: map[netip.AddrPort]rule.JoinResult{},
			Asked: map[netip.AddrPort]cluster.ServerAnswer{},
		},
	}
}

// outcome is how a round that may join ended.
type outcome struct {
	report   report.Report
	raft     cluster.Raft
	forGood  bool // another round would end the same way
	cutShort bool // by the end of the context
}

// joinIfNeeded makes one round of Ensure or Watch.
func (r *run) joinIfNeeded(ctx context.Context, willRetry bool) outcome {
	if r.agentWasDown {
		r.lastJoined = time.Now() // it may only just have started, and Serf with it
	}
	round := r.newRound(rule.Pace{MayJoin: true, WillRetry: willRetry})
	d, failure := round.play(ctx, rule.Decide)
	r.wasJoined, r.agentWasDown = d.Verdict.Joined(), round.facts.Self == nil
	if r.wasJoined {
		r.changed, r.mayBeAdmitted = r.changed || r.mayBeAdmitted, false
		r.lastHeard, r.lastJoined = time.Now(), time.Now()
	}
	if d.Verdict.Reason != report.CodeNotListed {
		r.unlistedSince = time.Time{}
	} else if r.unlistedSince.IsZero() {
		r.unlistedSince = time.Now()
	}
	result := round.assess(ctx, round.report(d, failure))
	return outcome{result, round.facts.Raft, verdictOf(d, failure).ForGood, cluster.Expired(ctx)}
}

// reservation outlasts the 30 s for which Consul keeps a failed node's name for its old IP.
const reservation = 45 * time.Second

// pause gives the wait after a round that failed. While the agent's name may be
// reserved, it joins as often as it may, since only a join finds the name free.
func (r *run) pause(reason report.Code, waits *backoff) time.Duration {
	wait := jitter(waits.next(), r.joiner.random)
	if reason != report.CodeNotListed || time.Since(r.unlistedSince) > reservation {
		return wait
	}
	untilRejoin := rule.RejoinSpacing - time.Since(r.joiner.lastJoin)
	if untilRejoin <= 0 {
		untilRejoin = rule.RejoinSpacing
	}
	return min(wait, max(untilRejoin, r.joiner.config.BackoffMin))
}

// verdictOf gives a failure the form of a verdict.
func verdictOf(d rule.Decision, failure *report.Error) rule.Verdict {
	if failure == nil {
		return d.Verdict
	}
	lasting := []report.Code{report.CodeUsage, report.CodeBug, report.CodeAgentLeft}
	return rule.Verdict{Reason: failure.Reason, ForGood: slices.Contains(lasting, failure.Reason)}
}

// stamp completes a round's report with the figures of the whole run.
func (r *run) stamp(result report.Report) report.Report {
	result.Pool, result.Rounds, result.Changed = r.joiner.config.Pool, r.rounds, r.changed
	result.ElapsedSeconds = cluster.SecondsSince(r.began)
	return result
}

func (r *run) announce(result report.Report) {
	if onRound := r.joiner.config.OnRound; onRound != nil {
		onRound(r.stamp(result))
	}
}
