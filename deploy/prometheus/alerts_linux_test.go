// Package prometheus tests the example alerts under promtool, and against the binary's metrics.
package prometheus

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func findPromtool(t *testing.T) string {
	t.Helper()
	if path, err := exec.LookPath("promtool"); err == nil {
		return path
	}
	// Installing this package would start a server.
	return deploytest.DebianFile(t, "prometheus", "usr/bin/promtool")
}

// TestRecordMetrics, among the incidents, makes the recordings. Each event starts at 30 s.
func TestRulesOnRecordings(t *testing.T) {
	rules, err := filepath.Abs("alerts.yml")
	deploytest.Must(t, err)
	// Each must give 1.
	for name, c := range map[string]struct{ expr, at string }{
		"full_disks": {
			`count(ALERTS{alertstate="firing", alertname="ConsulAgentHasNoLeader", instance=~"s."}) == bool 3`, "3m",
		},
		"rolling_restart": {`absent(count_over_time(ALERTS{alertstate="firing"}[7m]))`, "7m"},
	} {
		t.Run(name, func(t *testing.T) {
			series := strings.ReplaceAll("\n"+deploytest.ReadFile(t, "testdata/recorded/"+name+".yml"), "\n", "\n      ")
			cases := filepath.Join(t.TempDir(), "cases.yml")
			deploytest.Must(t, os.WriteFile(cases, fmt.Appendf(nil, `rule_files: [%q]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:%s
    promql_expr_test:
      - {expr: %q, eval_time: %s, exp_samples: [{labels: "{}", value: 1}]}
`, rules, series, c.expr, c.at), 0o600))
			deploytest.Exec(t, exec.Command(findPromtool(t), "test", "rules", cases)).Want(t, 0, "SUCCESS")
		})
	}
}

func TestRulesUnderPromtool(t *testing.T) {
	promtool := findPromtool(t)
	const cases = "testdata/alerts_test.yml"
	deploytest.Exec(t, exec.Command(promtool, "check", "rules", "alerts.yml")).Want(t, 0, "SUCCESS")
	deploytest.Exec(t, exec.Command(promtool, "test", "rules", cases)).Want(t, 0, "SUCCESS")

	for _, alert := range find(t, `- alert: (\w+)`) {
		if !strings.Contains(deploytest.ReadFile(t, cases), "alertname: "+alert+"\n") {
			t.Errorf("%s has no test", alert)
		}
	}
}

// find returns the first group of each match in the rules, of which there must be some.
func find(t *testing.T, pattern string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(deploytest.ReadFile(t, "alerts.yml"), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing in alerts.yml matches %s", pattern)
	}
	return found
}

func TestRulesNameWhatTheBinaryServes(t *testing.T) {
	deploytest.Must(t, deploytest.BuildStatic())
	agent := consultest.New(t, consultest.Config{})
	stranger := consultest.New(t, consultest.Config{Datacenter: "dc2"})
	listen := consultest.NewAddr(t).String()
	clitest.Start(t, "watch", "--listen", listen, "--http-addr", agent.URL(), stranger.Target())

	series := find(t, `(consul_join_\w+(?:\{result="\w+"\})?)`)
	series = append(series, `consul_join_rounds_total{reason="wrong_datacenter"}`)
	// A dead target gives it a finding.
	ofDoctor := clitest.Run(t, "doctor", "--format", "prometheus", "--http-addr", agent.URL(),
		consultest.NewAddr(t).String())
	check := exec.Command(findPromtool(t), "check", "metrics")
	check.Stdin = strings.NewReader(ofDoctor.WantCode(0).Stdout)
	deploytest.Exec(t, check).Want(t, 0)

	consultest.Eventually(t, func() error {
		response, err := http.Get("http://" + listen + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		page = append(page, ofDoctor.Stdout...)
		for _, name := range series {
			if !regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + `[{ ]`).Match(page) {
				return fmt.Errorf("no %s in:\n%s", name, page)
			}
		}
		return err
	})
}

func TestCodesAreReal(t *testing.T) {
	for _, code := range find(t, `code!?="(\w+)"`) {
		if !slices.ContainsFunc(join.Codes(), func(info join.CodeInfo) bool { return string(info.Code) == code }) {
			t.Errorf("no finding has the code %s", code)
		}
	}
}

func TestRefusalsAreRealReasons(t *testing.T) {
	for reason := range strings.SplitSeq(find(t, `reason=~"(.*?)"`)[0], "|") {
		if got, want := join.Reason(reason).ExitCode(), join.ReasonWouldMerge.ExitCode(); got != want {
			t.Errorf("%s has exit code %d, and a refusal has %d", reason, got, want)
		}
	}
}
