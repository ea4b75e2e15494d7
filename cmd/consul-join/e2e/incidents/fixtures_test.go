package incidents

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

// diagnosis is a run with --json. Its fields are declared apart from the
// product's, so that renaming one there breaks these tests as it would a script.
type diagnosis struct {
	Healthy  bool `json:"healthy"`
	Findings []struct {
		Code     string `json:"code"`
		Severity string `json:"severity"`
		Subject  string `json:"subject"`
		Message  string `json:"message"`
		Fix      string `json:"fix"`
	} `json:"findings"`
	Checks []struct {
		Name   string `json:"name"`
		Result string `json:"result"`
		Detail string `json:"detail"`
	} `json:"checks"`

	t      *testing.T
	result clitest.Result
}

func decode(t *testing.T, result clitest.Result) diagnosis {
	t.Helper()
	d := diagnosis{t: t, result: result}
	if err := json.Unmarshal([]byte(result.Stdout), &d); err != nil {
		t.Fatalf("want one JSON object (%v) from %s", err, result)
	}
	result.WantNoOutput(consultest.ManagementToken, consultest.RecoveryToken)
	if testing.Verbose() {
		t.Logf("%s after %v", result.Stdout, result.Elapsed)
	}
	return d
}

// doctor examines an agent with its own files. The deadline leaves a busy
// machine room for every probe; each has a limit of its own.
func doctor(t *testing.T, a *agent, args ...string) diagnosis {
	t.Helper()
	return run(t, "doctor", append([]string{"--config-dir", a.ConfigDir()}, args...)...)
}

// bareDoctor knows only the agent's API.
func bareDoctor(t *testing.T, a *agent, args ...string) diagnosis {
	t.Helper()
	return run(t, "doctor", append([]string{"--http-addr", a.URL()}, args...)...)
}

func run(t *testing.T, command string, args ...string) diagnosis {
	t.Helper()
	return decode(t, clitest.Run(t, append([]string{command, "--json", "--timeout", clitest.Soon.String()}, args...)...))
}

// finds requires the exit code, and exactly these findings in this order, each as "severity code".
func (d diagnosis) finds(exitCode int, want ...string) diagnosis {
	d.t.Helper()
	var got []string
	for _, f := range d.Findings {
		got = append(got, f.Severity+" "+f.Code)
		if f.Subject == "" || f.Message == "" || f.Fix == "" {
			d.t.Errorf("%+v is not whole", f)
		}
	}
	if !slices.Equal(got, want) || d.result.Code != exitCode {
		d.t.Fatalf("got %q, want %q and exit code %d from %s", got, want, exitCode, d.result)
	}
	return d
}

// failsWith requires this error and no other. It is for an incident that may
// also be seen half-way, and so leaves the warnings open.
func (d diagnosis) failsWith(code string) diagnosis {
	d.t.Helper()
	want := []string{"error " + code}
	for _, f := range d.Findings {
		if f.Severity == "warning" {
			want = append(want, "warning "+f.Code)
		}
	}
	return d.finds(1, want...)
}

// says requires each text in the first finding.
func (d diagnosis) says(texts ...string) diagnosis {
	d.t.Helper()
	for _, text := range texts {
		if f := d.Findings[0]; !strings.Contains(f.Message+"\n"+f.Fix, text) {
			d.t.Errorf("want %q in %+v", text, f)
		}
	}
	return d
}

// skips requires exactly these checks to be skipped, and no other to have failed.
func (d diagnosis) skips(want ...string) diagnosis {
	d.t.Helper()
	var got []string
	for _, check := range d.Checks {
		if check.Result == "skipped" {
			got = append(got, check.Name)
		}
		if check.Detail == "" || check.Result == "failed" && len(d.Findings) == 0 {
			d.t.Errorf("%+v in %s", check, d.result)
		}
	}
	if !slices.Equal(got, want) {
		d.t.Errorf("skipped %q, want %q, in %s", got, want, d.result)
	}
	return d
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
	waitRegistered(t, client)
	return client
}

// waitRegistered waits for the leader's entry, and for the agent's own first write.
func waitRegistered(t *testing.T, a *agent) {
	t.Helper()
	consultest.Eventually(t, func() error {
		checks, _, err := a.API().Health().Node(a.Name(), nil)
		if err == nil && (len(checks) == 0 || checks.AggregatedStatus() != api.HealthPassing) {
			err = fmt.Errorf("%s has the checks %v", a.Name(), checks)
		}
		return err
	})
}

func register(t *testing.T, a *agent, service string) {
	t.Helper()
	consultest.Eventually(t, func() error { return a.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: service}) })
}

func waitLeaderless(t *testing.T, agents ...*agent) {
	t.Helper()
	for _, a := range agents {
		consultest.Eventually(t, func() error {
			if leader := a.Leader(); leader != "" {
				return fmt.Errorf("%s still has the leader %s", a.Name(), leader)
			}
			return nil
		})
	}
}

func waitLogged(t *testing.T, a *agent, text string) {
	t.Helper()
	consultest.WaitCount(t, "times "+text, func() int { return strings.Count(a.Log(), text) }, 1)
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// patient keeps a stall of a busy machine from passing for a failure.
func patient(cfg config) config {
	cfg.DefaultGossip = true
	cfg.Extra += "\nperformance { raft_multiplier = 3 }\n"
	return cfg
}
