package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// Together runs jobs side by side. A panic in one is raised again in the caller.
func Together(jobs ...func()) {
	var running sync.WaitGroup
	bugs := make([]*report.Error, len(jobs))
	for i, job := range jobs {
		running.Go(func() { bugs[i] = Catch(job) })
	}
	running.Wait()
	if bug := cmp.Or(bugs...); bug != nil {
		panic(bug.Message)
	}
}

// Each probes every item side by side, so the caller bounds their number.
func Each[Item, Outcome any](ctx context.Context, items []Item, probe func(context.Context, Item) Outcome) []Outcome {
	outcomes, jobs := make([]Outcome, len(items)), make([]func(), len(items))
	for i, item := range items {
		jobs[i] = func() { outcomes[i] = probe(ctx, item) }
	}
	Together(jobs...)
	return outcomes
}

// Once is sync.OnceValue for slow work. Its callers wait on a channel, which a test's fake clock can see past.
func Once[T any](work func() T) func() T {
	turn, value := make(chan struct{}, 1), sync.OnceValue(work)
	return func() T {
		turn <- struct{}{}
		defer func() { <-turn }()
		return value()
	}
}

// First gives n items at most.
func First[T any](n int, items []T) []T { return items[:min(n, len(items))] }

// Where lists the items that fit, in their order.
func Where[T any](items []T, fits func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !fits(item) })
}

// Sleep reports whether the whole wait passed before ctx ended.
func Sleep(ctx context.Context, wait time.Duration) bool {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// SecondsSince gives a run's length, as reports have it.
func SecondsSince(began time.Time) float64 {
	return math.Round(time.Since(began).Seconds()*1e4) / 1e4
}

// WrapUp is the time that a command needs to end after its last probe.
const WrapUp = 250 * time.Millisecond

// WithWrapUp keeps back a little of a deadline, so that the whole command ends by it.
func WithWrapUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, has := ctx.Deadline(); has {
		return context.WithDeadline(ctx, deadline.Add(-min(WrapUp, time.Until(deadline)/10)))
	}
	return ctx, func() {}
}
