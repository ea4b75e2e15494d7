package consultest

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/consul-join/consul-join/testutil/internal/repo"
	"github.com/consul-join/consul-join/testutil/netns"
)

// MainInOwnNetwork is the TestMain of tests that use [netns.Drop]. They mostly
// wait for elections and timeouts, so more of them run at once than there are
// cores. A -parallel flag still wins.
func MainInOwnNetwork(m *testing.M) {
	netns.Isolate(fetchWhatTestsNeed)
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// fetchWhatTestsNeed gets Consul, and the modules that consul-join is built from.
func fetchWhatTestsNeed() error {
	consul, err := Binary()
	if err != nil {
		return err
	}
	if err := os.Setenv("CONSUL_BIN", consul); err != nil {
		return err
	}
	list := exec.Command("go", "list", "-deps", "./cmd/consul-join")
	if list.Dir, err = repo.Root(); err != nil {
		return err
	}
	return list.Run()
}
