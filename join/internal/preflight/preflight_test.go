package preflight_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/report"
)

// busyHost takes all the time that it is given, and a second more to stop.
type busyHost struct{ cluster.Host }

func (busyHost) Obstacles(ctx context.Context, _ bool) []report.Finding {
	<-ctx.Done()
	time.Sleep(time.Second)
	return nil
}

// The command gives up on a preflight that is past its deadline, and the agent then starts unvetted.
func TestSlowWarningsDoNotCostPreflightItsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		original := world.AddCluster(1, memcluster.Config{})[0]
		clone := world.Add(memcluster.Config{Name: original.Name(), Unstarted: true})
		config := clone.PreflightConfig()
		config.Targets, config.Node.Host = clone.JoinConfig(original.IP().String()).Targets, busyHost{}

		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		if got := preflight.Run(ctx, config, clone); got.Clear || ctx.Err() != nil {
			t.Errorf("want a refusal before the deadline, got %+v and %v", got, ctx.Err())
		}
	})
}
