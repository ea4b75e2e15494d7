package servers

import (
	"context"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

func TestNoServerMayStopWhileTheLeadersDiskIsFrozen(t *testing.T) {
	t.Parallel()
	netns.Need(t) // for root
	leader, followers := roles(newCluster(t, 3, lockedDown(promoteSoon)))
	wait(t, followers[0], "--safe-to-stop").WantCode(0)

	thaw := leader.FreezeDisk()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if _, err := leader.API().KV().Put(&api.KVPair{Key: "stuck"}, new(api.WriteOptions).WithContext(ctx)); err == nil {
		t.Fatal("a write was committed")
	}
	noCommit := "the leader " + leader.Name() + " does not commit"
	refused(t, followers[0], "--safe-to-stop", noCommit)
	refused(t, leader, "--safe-to-stop", noCommit)
	restart := hostOf(t, followers[0]).start("--lock=false")
	restart.WaitOutput(noCommit)
	wantStarts(t, 1, followers[0])

	thaw()
	restart.Wait().WantCode(0)
	consultest.WantData(t, "kept", followers[0])
}
