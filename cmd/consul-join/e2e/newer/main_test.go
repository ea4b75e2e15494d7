package newer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestMain(m *testing.M) { consultest.MainInOwnNetwork(m) }

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

// start runs a command with --json and the agent's own files, and nothing else to go by.
func start(t *testing.T, command string, a *agent, args ...string) *clitest.Process {
	t.Helper()
	return clitest.Start(t, append([]string{command, "--json", "--timeout", clitest.Soon.String(), "--config-dir", a.ConfigDir()}, args...)...)
}

func outcome(t *testing.T, command string, a *agent, args ...string) clitest.Outcome {
	t.Helper()
	return start(t, command, a, args...).Outcome()
}

func examine(t *testing.T, command string, a *agent, args ...string) clitest.Diagnosis {
	t.Helper()
	return start(t, command, a, args...).Wait().WantNoOutput(consultest.ManagementToken, consultest.RecoveryToken).Diagnosis()
}

func newServer(t *testing.T, cfg config) *agent {
	t.Helper()
	server := consultest.NewCluster(t, 1, cfg)[0]
	server.WaitRegistered()
	return server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}
