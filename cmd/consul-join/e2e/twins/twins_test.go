package twins

import (
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
	"github.com/consul-join/consul-join/testutil/twins"
)

var acls = flag.Bool("acls", false, "have ACLs deny by default in every operation")

func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }

// A failure of retry_join alone means that the operation asks for more than Consul does.
func TestTwins(t *testing.T) {
	consultest.Need(t)
	netns.Need(t)
	if err := twins.Possible(); err != nil {
		t.Fatal(err)
	}
	pair := map[string]twins.Twin{
		"run":        {ConsulJoin: clitest.Binary(t), ACLs: *acls},
		"retry_join": {RetryInterval: time.Second, ACLs: *acls},
	}
	for _, operation := range twins.Operations {
		t.Run(operation.Name, func(t *testing.T) {
			t.Parallel()
			var both sync.WaitGroup
			for name, twin := range pair {
				both.Go(func() { t.Run(name, func(t *testing.T) { perform(t, operation, twin) }) })
			}
			both.Wait()
		})
	}
}

func perform(t *testing.T, operation twins.Operation, twin twins.Twin) {
	steps, err := operation.Perform(t.Context(), twin)
	for _, step := range steps {
		t.Logf("%5.1f s  %s: %s", step.Took.Seconds(), t.Name(), step.Name)
	}
	if err != nil {
		t.Fatal(err)
	}
}
