//go:build unix

package longrun

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for gossip, so more can run than there are cores.
	// -parallel on the command line still wins.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeFile replaces a file in one step, as configuration tools do.
func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	must(t, os.WriteFile(name+".new", []byte(text), 0o700))
	must(t, os.Rename(name+".new", name))
	return name
}

func tempFile(t *testing.T, text string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "file"), text)
}

// newServer starts a cluster of one.
func newServer(t *testing.T, cfg consultest.Config) *consultest.TestAgent {
	t.Helper()
	return consultest.NewCluster(t, 1, cfg)[0]
}

func newClient(t *testing.T) *consultest.TestAgent {
	t.Helper()
	return consultest.New(t, consultest.Config{})
}

// newMember starts a client that is joined to server.
func newMember(server *consultest.TestAgent, cfg consultest.Config) *consultest.TestAgent {
	return consultest.TestCluster{server}.NewClient(cfg)
}

// nowhere is an address at which nothing listens.
func nowhere(t *testing.T) string {
	t.Helper()
	return consultest.NewAddr(t).String()
}

func wantNoJoins(t *testing.T, agent *consultest.TestAgent) {
	t.Helper()
	if n := agent.Joins(); n != 0 {
		t.Errorf("%s was made to join %d times", agent.Name(), n)
	}
}

func waitText(t *testing.T, read func() string, want string) {
	t.Helper()
	consultest.Eventually(t, func() error {
		if got := read(); !strings.Contains(got, want) {
			return fmt.Errorf("no %q in:\n%s", want, got)
		}
		return nil
	})
}

func positive(what string, n int) error {
	if n <= 0 {
		return fmt.Errorf("no %s yet", what)
	}
	return nil
}
