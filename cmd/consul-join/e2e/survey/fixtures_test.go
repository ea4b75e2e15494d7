package survey

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

type (
	agent  = consultest.TestAgent
	config = consultest.Config
)

// report is a run with --json. Its fields are declared apart from the
// product's, so that renaming one there breaks these tests as it would a script.
type report struct {
	Pools    []pool `json:"pools"`
	Findings []struct {
		Code     string `json:"code"`
		Severity string `json:"severity"`
		Message  string `json:"message"`
		Fix      string `json:"fix"`
		Steps    []struct {
			Text     string `json:"text"`
			Verbatim string `json:"verbatim"`
		} `json:"steps"`
	} `json:"findings"`
	Checks []struct {
		Name   string `json:"name"`
		Result string `json:"result"`
	} `json:"checks"`

	t      *testing.T
	result clitest.Result
}

type pool struct {
	Datacenter string   `json:"datacenter"`
	Leaders    []string `json:"leaders"`
	Servers    []struct {
		Name       string `json:"name"`
		Address    string `json:"address"`
		Status     string `json:"status"`
		Version    string `json:"version"`
		RaftPeer   *bool  `json:"raft_peer"`
		RPCProblem string `json:"rpc_problem"`
	} `json:"servers"`
	Members  map[string]int `json:"members"`
	Versions map[string]int `json:"versions"`
	Failed   []string       `json:"failed"`
	Via      []string       `json:"via"`
	Reach    struct {
		Answered int `json:"answered"`
		Silent   []struct {
			Name string `json:"name"`
		} `json:"silent"`
		Paths []struct {
			From  string `json:"from"`
			To    string `json:"to"`
			State string `json:"state"`
		} `json:"paths"`
	} `json:"reach"`
}

func run(t *testing.T, args ...string) clitest.Result {
	t.Helper()
	return clitest.Run(t, append([]string{"survey"}, args...)...)
}

func survey(t *testing.T, args ...string) report {
	t.Helper()
	return decode(t, run(t, append([]string{"--json"}, args...)...))
}

func decode(t *testing.T, result clitest.Result) report {
	t.Helper()
	r := report{t: t, result: result}
	if err := json.Unmarshal([]byte(r.result.Stdout), &r); err != nil || r.Pools == nil || r.Findings == nil || r.Checks == nil {
		t.Fatalf("want one JSON object with pools, findings and checks (%v) from %s", err, r.result)
	}
	return r
}

// finds requires the exit code, and exactly these findings in this order, each as "severity code".
func (r report) finds(exitCode int, want ...string) report {
	r.t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, f.Severity+" "+f.Code)
	}
	if !slices.Equal(got, want) || r.result.Code != exitCode {
		r.t.Fatalf("got %q, want %q and exit code %d from %s", got, want, exitCode, r.result)
	}
	return r
}

// says requires each text in the first finding.
func (r report) says(texts ...string) report {
	r.t.Helper()
	for _, text := range texts {
		if f := r.Findings[0]; !strings.Contains(fmt.Sprintln(f.Message, f.Fix, f.Steps), text) {
			r.t.Errorf("want %q in %+v", text, f)
		}
	}
	return r
}

func (r report) skips(want ...string) report {
	r.t.Helper()
	var got []string
	for _, check := range r.Checks {
		if check.Result == "skipped" {
			got = append(got, check.Name)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("skipped %q, want %q, in %s", got, want, r.result)
	}
	return r
}

// shows requires exactly these pools, each as its String gives it.
func (r report) shows(want ...string) report {
	r.t.Helper()
	var got []string
	for _, p := range r.Pools {
		got = append(got, p.String())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatalf("the pools differ (-want +got):\n%s\n%s", diff, r.result)
	}
	return r
}

func (p pool) String() string {
	var servers []string
	for _, s := range p.Servers {
		switch {
		case s.Status != "alive":
			s.Name += ":" + s.Status
		case s.RaftPeer == nil:
			s.Name += "?"
		case !*s.RaftPeer:
			s.Name += ":outside"
		}
		servers = append(servers, s.Name)
	}
	return fmt.Sprintf("%s %v led by %v, %d alive, %d failed", p.Datacenter, servers, p.Leaders, p.Members["alive"], p.Members["failed"])
}

// paths lists those in a state, each as "from>to".
func (p pool) paths(state string) (paths []string) {
	for _, path := range p.Reach.Paths {
		if path.State == state {
			paths = append(paths, path.From+">"+path.To)
		}
	}
	return paths
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func at(a *agent) string { return a.LANAddr().String() }

// waitAnnounced waits until the agent's pool shows that it has had a leader.
func waitAnnounced(t *testing.T, a *agent) {
	t.Helper()
	a.WaitLogged("New leader elected")
}

func keyFile(t *testing.T, key string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gossip.key")
	if err := os.WriteFile(path, []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// unsuspecting lets a member stay listed as alive however long it is silent.
func unsuspecting(cfg config) config {
	cfg = consultest.Steady(cfg)
	cfg.Extra += "gossip_lan { suspicion_mult = 1000 }\n"
	return cfg
}

func named(name string, cfg config) config {
	cfg.Name = name
	return cfg
}

// onceForgotten surveys until the last pool has n Raft peers that its gossip no longer shows.
func onceForgotten(t *testing.T, n int, look func() report) (got report) {
	t.Helper()
	consultest.Eventually(t, func() error {
		if got = look(); len(got.Pools) > 0 && strings.Count(got.Pools[len(got.Pools)-1].String(), ":unknown") == n {
			return nil
		}
		time.Sleep(time.Second) // it takes half a minute
		return fmt.Errorf("got %v", got.Pools)
	})
	return got
}
