package preflight_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/preflight"
	"github.com/consul-join/consul-join/join/report"
)

func TestAPoolIsAskedWhileASlowAddressIsStillBeingRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		world := memcluster.New(memcluster.Options{})
		prompt, slow := world.AddCluster(1, memcluster.Config{})[0], world.AddCluster(1, memcluster.Config{})[0]
		client := world.Add(memcluster.Config{Unstarted: true})
		config := client.PreflightConfig()
		config.Targets = client.JoinConfig(prompt.IP().String(), slow.IP().String()).Targets

		slow.Pause()
		time.AfterFunc(time.Second, prompt.PowerOff)
		time.AfterFunc(2*time.Second, slow.Resume)
		result := preflight.Run(t.Context(), config, client)
		if result.Clear || result.Findings[0].Code != report.CodeSplitBrain {
			t.Errorf("got %+v", result)
		}
	})
}
