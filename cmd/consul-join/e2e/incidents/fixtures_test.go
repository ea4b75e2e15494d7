package incidents

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

func decode(t *testing.T, result clitest.Result) clitest.Diagnosis {
	t.Helper()
	return result.WantNoOutput(consultest.ManagementToken, consultest.RecoveryToken).Diagnosis()
}

// doctor examines an agent with its own files. The deadline leaves a busy
// machine room for every probe; each has a limit of its own.
func doctor(t *testing.T, a *agent, args ...string) clitest.Diagnosis {
	t.Helper()
	return run(t, "doctor", append([]string{"--config-dir", a.ConfigDir()}, args...)...)
}

// bareDoctor knows only the agent's API.
func bareDoctor(t *testing.T, a *agent, args ...string) clitest.Diagnosis {
	t.Helper()
	return run(t, "doctor", append([]string{"--http-addr", a.URL()}, args...)...)
}

func run(t *testing.T, command string, args ...string) clitest.Diagnosis {
	t.Helper()
	return decode(t, clitest.Run(t, append([]string{command, "--json", "--timeout", clitest.Soon.String()}, args...)...))
}

// newServer starts a cluster of one.
func newServer(t *testing.T, cfg config) *agent {
	t.Helper()
	return consultest.NewCluster(t, 1, cfg)[0]
}

// newClient joins a client, and waits until the catalog has it.
func newClient(t *testing.T, server *agent, cfg config) *agent {
	t.Helper()
	client := consultest.TestCluster{server}.NewClient(cfg)
	client.WaitRegistered()
	return client
}

func register(t *testing.T, a *agent, service string) {
	t.Helper()
	consultest.Eventually(t, func() error { return a.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: service}) })
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
