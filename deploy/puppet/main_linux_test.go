// Package puppet tests the module and the docs' examples under real Puppet and Ansible.
package puppet

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestMain(m *testing.M) {
	deploytest.Isolate()
	if err := deploytest.BuildStatic(); err != nil {
		panic(err)
	}
	// Much of the time goes on waiting for elections and deadlines.
	if err := flag.Set("test.parallel", "3"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// site is a host with consul-join installed, where consul.example.com is a running server.
type site struct {
	server *consultest.TestAgent
}

func newSite(t *testing.T) site {
	t.Helper()
	deploytest.NeedIsolation(t)
	deploytest.Tool(t, "puppet")
	deploytest.Must(t, filepath.WalkDir("consul_join", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			deploytest.ReadFile(t, path)
		}
		return err
	}))
	s := site{consultest.New(t, consultest.Config{BootstrapExpect: 1})}
	s.server.WaitLeader()

	root := deploytest.NewRoot(t)
	root.Copy("/usr/local/bin/consul-join", clitest.Binary(t))
	root.Overlay("/usr/local/bin")

	root.BlockCloudFacts("/")
	root.Write("/etc/resolv.conf", "nameserver 127.0.0.1\n", 0o644)
	root.Write("/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n%s consul.example.com\n", s.server.IP()), 0o644)
	root.Overlay("/etc")
	return s
}

// The exit codes of puppet apply --detailed-exitcodes.
const (
	unchanged   = 0
	notCompiled = 1
	changed     = 2
	failed      = 4
)

// node is a manifest, and the state that Puppet keeps between its runs.
type node struct {
	t        *testing.T
	dir      string
	manifest string
	env      []string
}

// newNode finds its agent through the environment, so that manifests need not name it.
func newNode(t *testing.T, agent *consultest.TestAgent, manifest string) node {
	n := node{t: t, dir: t.TempDir(), manifest: manifest}
	n.env = []string{"PATH=/usr/local/bin:" + os.Getenv("PATH"), "HOME=" + n.dir, "LC_ALL=C.UTF-8"}
	if agent != nil {
		n.env = append(n.env, "CONSUL_HTTP_ADDR="+agent.URL())
	}
	return n
}

func (n node) apply(flags ...string) deploytest.Result {
	n.t.Helper()
	modules, err := os.Getwd()
	deploytest.Must(n.t, err)
	args := []string{"apply", "--detailed-exitcodes", "--color=false", "--modulepath", modules, "--strict=error", "--strict_variables"}
	for _, dir := range []string{"confdir", "codedir", "vardir", "logdir", "rundir", "publicdir", "ssldir"} {
		args = append(args, "--"+dir, filepath.Join(n.dir, dir))
	}
	cmd := exec.Command("puppet", slices.Concat(args, flags, []string{tempFile(n.t, "site.pp", n.manifest)})...)
	cmd.Env, cmd.Dir = n.env, n.dir
	return deploytest.Exec(n.t, cmd)
}

func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	deploytest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// pool is a manifest with one consul_join::pool.
func pool(parameters string, values ...any) string {
	return "consul_join::pool { 'test': " + fmt.Sprintf(parameters, values...) + " }\n"
}

func wantJoins(t *testing.T, agent *consultest.TestAgent, want int) {
	t.Helper()
	if got := agent.Joins(); got != want {
		t.Fatalf("the agent made %d joins, want %d", got, want)
	}
}

func wantNone(t *testing.T, where, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			t.Errorf("%s holds %q:\n%s", where, word, text)
		}
	}
}
