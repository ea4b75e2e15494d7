// Package prometheus tests the example alerts under promtool, and against the binary's metrics.
package prometheus

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/deploy/internal/deploytest"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func TestRulesUnderPromtool(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		// Installing this package would start a server.
		promtool = deploytest.DebianFile(t, "prometheus", "usr/bin/promtool")
	}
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
	consultest.Eventually(t, func() error {
		response, err := http.Get("http://" + listen + "/metrics")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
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
