package checks

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

func TestAllOfASurveysProbesShareOneRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var starts []time.Time
		var last report.SurveyProgress
		p := newPace(func(progress report.SurveyProgress) { last = progress })
		pool := func() {
			p.run(t.Context(), 2*SurveyPingRate, func(int) {
				mu.Lock()
				defer mu.Unlock()
				starts = append(starts, time.Now())
			})
		}
		cluster.Together(pool, pool)
		for i, start := range starts[SurveyPingRate:] {
			if took := start.Sub(starts[i]); took < time.Second {
				t.Fatalf("%d probes started within %s", SurveyPingRate+1, took)
			}
		}
		if want := (report.SurveyProgress{Done: 4 * SurveyPingRate, Total: 4 * SurveyPingRate}); last != want {
			t.Errorf("the last progress is %+v, want %+v", last, want)
		}
	})
}

func TestSilentMembersHoldASurveyBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var started atomic.Int64
		newPace(nil).run(ctx, 10*probesAtOnce, func(int) {
			started.Add(1)
			<-ctx.Done()
		})
		if got := started.Load(); got != probesAtOnce {
			t.Errorf("%d probes were under way at once, want %d", got, probesAtOnce)
		}
	})
}
