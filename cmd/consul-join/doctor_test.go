package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/logsink"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/report"
)

// doctorOfNoAgent runs doctor with a terminal of that width as its standard error.
func doctorOfNoAgent(t *testing.T, width int, flags ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	in := &invocation{getenv: func(string) string { return "" }, console: console{
		stdout: &stream{Writer: &out}, stderr: &stream{Writer: &errs, width: width}, sink: logsink.New(&errs),
	}}
	args := []string{"doctor", "--find-config=false", "--http-addr", filepath.Join(t.TempDir(), "none.sock")}
	if err := in.parse(append(args, flags...)); err != nil {
		t.Fatal(err)
	}
	return runDoctor(in), out.String(), errs.String()
}

func TestDoctorWaitShowsProgressOnATerminal(t *testing.T) {
	const clearLine = "\r\x1b[K"
	code, _, shown := doctorOfNoAgent(t, 80, "--wait", "--timeout=1s")
	if code != 69 || !strings.Contains(shown, "s: agent_not_running: ") || !strings.HasSuffix(shown, clearLine) {
		t.Errorf("exit code %d, and the terminal got %q", code, shown)
	}
	if _, _, shown := doctorOfNoAgent(t, 0, "--wait", "--timeout=200ms"); shown != "" {
		t.Errorf("a pipe got %q", shown)
	}
}

func TestDoctorDoesNotQuoteALiteralThatHCLChokesOn(t *testing.T) {
	t.Setenv("PATH", "") // no consul validate
	file := filepath.Join(t.TempDir(), "a.hcl")
	if err := os.WriteFile(file, []byte(`service { name = "a", token = "sesame\777" }`), 0o600); err != nil {
		t.Fatal(err)
	}
	code, stdout, stderr := doctorOfNoAgent(t, 0, "--config-file", file)
	if code != 69 || strings.Contains(stdout+stderr, "sesame") {
		t.Errorf("exit code %d: %s%s", code, stdout, stderr)
	}
}

func TestAFindingIsWrappedToTheTerminal(t *testing.T) {
	var text strings.Builder
	printFinding(&stream{Writer: &text, width: 40}, join.Finding{
		Code: "no_leader", Severity: join.SeverityError, Message: "there is no leader among these three servers",
		Fix: "start the server s1\n2. forged, and wait for an election",
		Steps: []report.Step{
			{Text: "On each of the servers that are left, run:", Verbatim: "consul-join doctor --verbose --timeout 10s"},
			{Text: "Wait."},
		},
	})
	const want = `error no_leader: there is no leader
  among these three servers
  fix: start the server s1\n2. forged,
       and wait for an election
    1. On each of the servers that are
       left, run:
         consul-join doctor --verbose --timeout 10s
    2. Wait.
`
	if text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
}
