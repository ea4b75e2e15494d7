// Package systemd tests the deb's units and drop-ins, and the Puppet class that
// sets them up, under real systemd.
package systemd

import (
	"flag"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
)

const (
	oneShot = "consul-join.service"
	watcher = "consul-join-watch.service"
	agent   = "consul.service"

	dist = ".cache/systemd-test" // in the checkout
	deb  = "consul-join_1.2.3-1_" + runtime.GOARCH + ".deb"
)

func TestMain(m *testing.M) {
	if err := deploytest.BuildStatic(); err != nil {
		panic(err)
	}
	build := exec.Command("go", "run", "./deploy/packages", "-version", "v1.2.3", "-systems", "linux/"+runtime.GOARCH, "-out", dist)
	build.Dir = "../.."
	deploytest.Isolate(build)
	// Much of the time goes on waiting for deadlines.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// copyDeb returns where the machine has it.
func (m *machine) copyDeb() string {
	m.t.Helper()
	m.copyIn("/srv/packages", "../../"+dist+"/"+deb)
	return "/srv/packages/" + deb
}

func (m *machine) installDeb() {
	m.t.Helper()
	m.run("dpkg -i " + m.copyDeb())
}
