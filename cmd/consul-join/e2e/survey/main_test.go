package survey

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netns"
)

// These tests mostly wait for elections and timeouts, so more of them can run
// at once than there are cores. A -parallel flag still wins.
func TestMain(m *testing.M) {
	netns.Isolate(func() error {
		consul, err := consultest.Binary()
		if err != nil {
			return err
		}
		if err := os.Setenv("CONSUL_BIN", consul); err != nil {
			return err
		}
		return exec.Command("go", "list", "-deps", "../..").Run() // fetches the modules that the build needs
	})
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
