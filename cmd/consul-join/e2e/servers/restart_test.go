package servers

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/rollout"
)

func TestARollingRestart(t *testing.T) {
	t.Parallel()
	for _, size := range []int{3, 5} {
		t.Run(fmt.Sprint(size, " servers"), func(t *testing.T) {
			t.Parallel()
			plan := rollout.Plan{Downtime: 2 * time.Second, Gate: func(a *consultest.Agent) error {
				if result := command(a, "wait", "--safe-to-stop").Run(t); result.Code != 0 {
					return errors.New(result.String())
				}
				return nil
			}}
			for _, server := range newCluster(t, size, lockedDown(promoteSoon)) {
				plan.Servers = append(plan.Servers, server.Agent)
			}
			cost, err := rollout.Run(t.Context(), plan)
			if t.Logf("%+v", cost); err != nil || len(cost.BelowQuorum) > 0 || cost.Lost > 0 || cost.Acknowledged == 0 {
				t.Fatalf("the restart cost %+v (%v)", cost, err)
			}
			if size > 3 {
				return
			}
			plan.Gate = nil
			if cost, err = rollout.Run(t.Context(), plan); err != nil || len(cost.BelowQuorum) == 0 {
				t.Errorf("the same loop without the gate should lose the quorum, and cost %+v (%v)", cost, err)
			}
		})
	}
}
