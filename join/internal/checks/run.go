package checks

import (
	"context"
	"sync"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/report"
)

// Config is what doctor and survey both start from. join.Config explains its fields.
type Config struct {
	Pool          cluster.Pool
	Targets       []discover.Target
	Port          uint16
	GossipKeyFile string
	Profile       agent.Profile
	Resolver      observe.Resolver
	Network       observe.Network
}

func (c *Config) keySearch(running *cluster.Self) gossip.KeySearch {
	return gossip.KeySearch{File: c.GossipKeyFile, Profile: &c.Profile, Self: running, Pool: c.Pool}
}

// steadyResolver keeps each target's first addresses, so that a later pass can't lose sight of a server.
type steadyResolver struct {
	observe.Resolver
	first sync.Map // of discover.Result, by target
}

// Resolve implements [observe.Resolver].
func (r *steadyResolver) Resolve(ctx context.Context, target discover.Target) discover.Result {
	kept, _ := r.first.Load(target)
	result, isKept := kept.(discover.Result)
	if !isKept {
		result = r.Resolver.Resolve(ctx, target)
	}
	if len(result.Endpoints) > 0 {
		r.first.Store(target, result)
	}
	return result
}

// untilSettled repeats the checks while what they found may be a routine event,
// such as an election, and another try is worth the wait. afterElection
// tells a try that the one before has found what an election causes.
func untilSettled[T any](
	ctx context.Context, try func(afterElection bool) (seen T, result Result, worthAnother bool),
) (T, Result) {
	const pause = 400 * time.Millisecond
	began := time.Now()
	seen, result, worthAnother := try(false)
	for worthAnother && time.Since(began) < result.mayPass() && cluster.Sleep(ctx, pause) {
		next, nextResult, again := try(result.mayPass() == report.Election)
		if cluster.Expired(ctx) {
			break // it has skipped what it had no time for, and so would seem better
		}
		seen, result, worthAnother = next, nextResult, again
	}
	return seen, result
}

// poll repeats a read until its news is good, or has had time to arrive. It reports which.
func poll(ctx context.Context, patience, pause time.Duration, good func() bool) bool {
	until := time.Now().Add(patience)
	for !good() {
		if time.Until(until) <= pause || !cluster.Sleep(ctx, pause) {
			return false
		}
	}
	return true
}

// aborted is the result of a run that had nothing to check.
func aborted(cause *report.Error) Result {
	return Result{Findings: []report.Finding{Failure(cause, "consul-join")}}
}
