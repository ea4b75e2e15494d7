package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const defaultSeeds = 1000

var (
	seedCount    = flag.Uint64("seeds", defaultSeeds, "simulate seeds 1 to `N`")
	firstSeed    = flag.Uint64("from", 1, "start at seed `S`")
	oneSeed      = flag.Uint64("seed", 0, "simulate only seed `S`, and print its transcript")
	onlyProperty = flag.Int("property", 0, "judge only property `N`")
	maxFailures  = flag.Int("failures", 1, "stop after `N` seeds have failed")
)

func TestSimulation(t *testing.T) {
	if *oneSeed != 0 {
		record := simulate(t, *oneSeed, &mutant{caughtBy: property(*onlyProperty)})
		t.Log("\n" + record.transcript())
		if record.violation != "" {
			t.Error(record.violation)
		}
		return
	}

	if testing.Short() {
		*seedCount = min(*seedCount, 100)
	}
	// The live heap is tiny, so the default would collect every few seeds.
	defer debug.SetGCPercent(debug.SetGCPercent(500))
	var total totals
	var next atomic.Uint64
	next.Store(*firstSeed - 1)
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("worker", func(t *testing.T) {
				t.Parallel()
				for seed := next.Add(1); seed <= *seedCount; seed = next.Add(1) {
					if !total.add(t, simulate(t, seed, &mutant{caughtBy: property(*onlyProperty)})) {
						return
					}
				}
			})
		}
	})

	t.Logf("%d seeds, %d failed\n%s", total.seeds, total.failures, total.counts.String())
	if total.failures >= *maxFailures || *seedCount < defaultSeeds {
		return
	}
	for what, count := range total.counts {
		if most := ceiling(what, total.seeds); count > most && !slices.Contains(premises, what) {
			t.Errorf("%d times is past the ceiling of %d: %s", count, most, what)
		}
	}
	for _, premise := range premises {
		if total.counts[premise] == 0 {
			t.Errorf("no seed exercised this: %s", premise)
		}
	}
}

type totals struct {
	mu       sync.Mutex
	seeds    int
	failures int
	counts   counts
}

// add takes in one seed's record, and reports whether to go on.
func (total *totals) add(t *testing.T, r *record) bool {
	total.mu.Lock()
	defer total.mu.Unlock()
	total.seeds++
	total.counts = total.counts.plus(r.counts)
	if r.violation != "" {
		total.failures++
		t.Error(r.violation)
		if total.failures == 1 {
			t.Logf("replay it with: go test ./join/internal/simulation -run TestSimulation -seed %d\n%s", r.seed, r.transcript())
		}
	}
	return total.failures < *maxFailures
}

func simulate(t *testing.T, seed uint64, m *mutant) *record {
	r := &record{seed: seed, counts: counts{}, only: m.caughtBy, mutant: m}
	// A loop that never blocks stops the fake clock, so only the real one can tell.
	watchdog := time.AfterFunc(time.Minute, func() {
		panic(fmt.Sprintf("seed %d spins\n%s", seed, r.transcript()))
	})
	defer watchdog.Stop()
	defer func() {
		// synctest panics when a goroutine is left blocked for ever.
		if stuck := recover(); stuck != nil {
			r.describe = nil // the fake clock is gone
			r.fail(endsByDeadline, "%v", stuck)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		r.began = time.Now()
		newFleet(t.Context(), r).play()
	})
	return r
}
