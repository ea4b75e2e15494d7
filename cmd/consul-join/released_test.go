package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/monitor"
	"github.com/consul-join/consul-join/join"
)

// These tests hold what scripts and dashboards rely on since commit b36e58d.
// The product may add to it, and never take away. "make compat" holds the Go API.

func TestReleasedCommandsAndFlags(t *testing.T) {
	const (
		agent = "http-addr token token-file ca-file ca-path client-cert client-key tls-server-name " +
			"config-dir config-file wan timeout json quiet verbose "
		targets = agent + "port dns-server dns-tcp allow-cidr retry-join join "
		rule    = targets + "require allow-alone allow-merge gossip-key-file backoff-min backoff-max "
	)
	for name, flags := range map[string]string{
		"check":      rule + "retry-max healthcheck",
		"ensure":     rule + "retry-max healthcheck",
		"explain":    rule + "retry-max healthcheck",
		"watch":      rule + "interval listen",
		"run":        rule + "interval listen grace",
		"wait":       agent + "members servers node leader datacenter",
		"resolve":    targets,
		"version":    "json",
		"help":       "man",
		"completion": "",
	} {
		c := findCommand(name)
		if c == nil {
			t.Errorf("the command %s is gone", name)
			continue
		}
		for flag := range strings.FieldsSeq(flags) {
			if spec := findFlag(flag); spec == nil || spec.commands&c.id == 0 {
				t.Errorf("%s no longer takes --%s", name, flag)
			} else if !slices.Contains([]string{"retry-join", "join", "man"}, flag) {
				if want := "CONSUL_JOIN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")); spec.hidden || spec.variable() != want {
					t.Errorf("%s no longer sets --%s", want, flag)
				}
			}
		}
	}
}

func TestReleasedVariables(t *testing.T) {
	for flag, variable := range map[string]string{
		"http-addr": "CONSUL_HTTP_ADDR", "token": "CONSUL_HTTP_TOKEN", "token-file": "CONSUL_HTTP_TOKEN_FILE",
		"ca-file": "CONSUL_CACERT", "ca-path": "CONSUL_CAPATH", "client-cert": "CONSUL_CLIENT_CERT",
		"client-key": "CONSUL_CLIENT_KEY", "tls-server-name": "CONSUL_TLS_SERVER_NAME",
	} {
		if spec := findFlag(flag); spec == nil || spec.consulVariable != variable {
			t.Errorf("%s no longer sets --%s", variable, flag)
		}
	}
	_, read := runForJSON(t, "explain", "--http-addr", absentAgent)
	wantAll(t, "variable", read, "CONSUL_JOIN_TARGETS CONSUL_HTTP_AUTH CONSUL_HTTP_SSL CONSUL_HTTP_SSL_VERIFY")
}

func TestReleasedReasonsAndExitCodes(t *testing.T) {
	listed := map[int]bool{}
	for _, code := range exitCodes {
		listed[code.number] = true
	}
	for code, reasons := range map[int]string{
		0: "joined alone_allowed resolved condition_met",
		1: "join_needed not_joined require_unmet unsure condition_unmet interrupted " +
			"connection_refused no_answer dial_failed join_failed stale not_allowed",
		64: "usage",
		68: "unresolved",
		69: "agent_unreachable agent_left",
		70: "bug",
		77: "access_denied tls_failed members_filtered",
		78: "wrong_pool wrong_datacenter wrong_gossip_key not_gossip_port name_conflict node_id_conflict " +
			"would_merge servers_paused unconfirmed wan_unavailable",
	} {
		if !listed[code] {
			t.Errorf("exit code %d is gone", code)
		}
		for reason := range strings.FieldsSeq(reasons) {
			if got := join.Reason(reason).ExitCode(); got != code {
				t.Errorf("%s exits %d, want %d", reason, got, code)
			}
		}
	}
}

func TestReleasedJSONFields(t *testing.T) {
	const always = "joined changed reason message hint warnings pool rounds elapsed_seconds agent targets "
	full, err := json.Marshal(join.Report{
		Agent:   &join.AgentReport{GossipKey: "x"},
		Targets: []join.TargetReport{{Addresses: []join.AddressReport{{Seen: "x", Via: []string{"x"}}}}},
		Joins:   []join.Attempt{{}},
		Plan:    "x",
	})
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, "report's field", fieldsOf(t, full), always+`plan joins.address joins.reason
		agent.name agent.address agent.role agent.datacenter agent.version agent.leader agent.encrypted agent.gossip_key_source
		targets.target targets.cnames targets.error targets.addresses.address targets.addresses.state targets.addresses.member
		targets.addresses.reason targets.addresses.detail targets.addresses.seen targets.addresses.via`)

	explained, _ := runForJSON(t, "explain", "--http-addr", absentAgent, "127.0.0.1")
	wantAll(t, "explain's field", explained, always+"settings.name settings.value settings.source")
	version, _ := runForJSON(t, "version")
	wantAll(t, "version's field", version, "version go platform")
}

func TestReleasedMetrics(t *testing.T) {
	server, err := monitor.Listen(t.Context(), "127.0.0.1:0", monitor.NewHealth(join.LAN, time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	response, err := http.Get("http://" + server.Addr().String() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, "metric", strings.Fields(string(page)), `consul_join_joined consul_join_rounds_total{reason="joined"}
		consul_join_joins_total{result="success"} consul_join_joins_total{result="failure"} consul_join_joins_total{result="refused"}
		consul_join_resolve_errors_total consul_join_last_success_timestamp_seconds go_goroutines`)
}

const absentAgent = "unix:///no/such/consul.sock"

func wantAll(t *testing.T, kind string, present []string, released string) {
	t.Helper()
	for name := range strings.FieldsSeq(released) {
		if !slices.Contains(present, name) {
			t.Errorf("the %s %s is gone", kind, name)
		}
	}
}

// runForJSON returns the fields that a command prints, and the variables that it reads.
func runForJSON(t *testing.T, args ...string) (fields, variables []string) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	var mu sync.Mutex
	execute(append(args, "--json"), func(name string) string {
		mu.Lock()
		defer mu.Unlock()
		variables = append(variables, name)
		return ""
	}, out, os.Stderr)
	printed, err := os.ReadFile(out.Name())
	if err != nil {
		t.Fatal(err)
	}
	return fieldsOf(t, printed), variables
}

// fieldsOf lists every field of a JSON object, as outer.inner.
func fieldsOf(t *testing.T, object []byte) (fields []string) {
	t.Helper()
	var walk func(prefix string, value any)
	walk = func(prefix string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, inner := range value {
				fields = append(fields, prefix+name)
				walk(prefix+name+".", inner)
			}
		case []any:
			for _, element := range value {
				walk(prefix, element)
			}
		}
	}
	var value any
	if err := json.Unmarshal(object, &value); err != nil {
		t.Fatalf("%v in %q", err, object)
	}
	walk("", value)
	return fields
}
