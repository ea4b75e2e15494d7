package worlds

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

// answer is what any command printed with --json. Its assertions let the story
// go on, so that a wrong answer is followed by the harm that it does.
type answer struct {
	Reason        string
	Findings      []struct{ Code, Severity, Message, Fix string }
	Pools         []struct{ Leaders []string }
	Dials, Vetted int

	t      *testing.T
	result clitest.Result
}

// unhurried keeps a busy machine from cutting a single look short.
var unhurried = []string{"--timeout", "30s"}

func (s *site) begin(parts ...[]string) *clitest.Process {
	s.t.Helper()
	args := slices.Concat(parts...)
	// Only an agent that is named may be found.
	return clitest.Command{Args: args, Env: s.env, Under: s.under, Find: slices.Contains(args, "--http-addr")}.Start(s.t)
}

func (s *site) answerOf(p *clitest.Process) answer {
	s.t.Helper()
	got := answer{t: s.t, result: p.Wait()}
	if err := json.Unmarshal([]byte(got.result.Stdout), &got); err != nil {
		s.t.Fatalf("want one JSON object (%v) from %s", err, got.result)
	}
	if testing.Verbose() {
		s.t.Logf("%s: %d %s %+v", got.result.Args[0], got.result.Code, got.Reason, got.Findings)
	}
	return got
}

// beside names a running agent by its API alone: its key and its files must be found.
func beside(command string, a *agent) []string {
	return []string{command, "--json", "--http-addr", a.URL()}
}

func (s *site) check(a *agent, args ...string) answer {
	s.t.Helper()
	return s.answerOf(s.begin(beside("check", a), unhurried, args))
}

func (s *site) ensure(a *agent, args ...string) answer {
	s.t.Helper()
	return s.answerOf(s.begin(beside("ensure", a), args))
}

func (s *site) doctor(a *agent, args ...string) answer {
	s.t.Helper()
	return s.answerOf(s.begin(beside("doctor", a), unhurried, args))
}

// survey borrows the key and the certificate of an agent, which need not run.
func (s *site) survey(lender *agent, args ...string) answer {
	s.t.Helper()
	return s.answerOf(s.begin([]string{"survey", "--json", "--config-dir", lender.ConfigDir()}, args))
}

func (s *site) preflight(a *agent, args ...string) answer {
	s.t.Helper()
	return s.answerOf(s.begin([]string{"preflight", "--json", "--config-dir", a.ConfigDir()}, unhurried, args))
}

// refused wants check and ensure to refuse alike, and returns the answer of ensure.
func (s *site) refused(reason string, a *agent, args ...string) answer {
	s.t.Helper()
	s.check(a, args...).is(78, reason)
	joins := a.Joins()
	got := s.ensure(a, append([]string{"--retry-max", "1"}, args...)...).is(78, reason)
	consultest.WantJoins(s.t, a, joins)
	return got
}

// joins wants check to ask for a join, and ensure to make it.
func (s *site) joins(a *agent, args ...string) {
	s.t.Helper()
	s.check(a, args...).is(1, "join_needed")
	s.ensure(a, args...).is(0, "joined")
}

// startIfClear does what a unit does with the answer of preflight.
func (s *site) startIfClear(a *agent, got answer) {
	s.t.Helper()
	if got.result.Code != 0 {
		return
	}
	logged := len(a.Log())
	a.Start()
	consultest.Eventually(s.t, func() error {
		if !retryJoinEnded.MatchString(a.Log()[logged:]) {
			return fmt.Errorf("%s has not tried its retry_join", a.Name())
		}
		return nil
	})
}

var retryJoinEnded = regexp.MustCompile(`Join cluster (completed|failed)`)

// launched is an agent that consul-join was asked to start.
type launched struct {
	*clitest.Process
	s     *site
	agent *agent
}

// launch runs "consul-join COMMAND ARGS -- consul agent ...".
func (s *site) launch(command string, a *agent, args ...string) launched {
	s.t.Helper()
	l := launched{s: s, agent: a}
	s.write(filepath.Join(a.ConfigDir(), "30-pid.hcl"), fmt.Sprintf("pid_file = %q", l.pidFile()))
	s.must(os.RemoveAll(l.pidFile()))
	l.Process = s.begin([]string{command}, args, []string{"--"}, a.Command())
	s.t.Cleanup(func() {
		if l.crash(); s.t.Failed() {
			s.t.Logf("%s of %s:\n%.4000s", command, a.Name(), l.Stderr())
		}
	})
	return l
}

func (l launched) pidFile() string { return filepath.Join(l.agent.DataDir(), "pid") }

// started waits until the agent answers, or consul-join has ended.
func (l launched) started() bool {
	l.s.t.Helper()
	consultest.Eventually(l.s.t, func() error {
		if _, err := os.Stat(l.pidFile()); err != nil && !l.Exited() {
			return err
		}
		return nil
	})
	return !l.Exited()
}

func (l launched) wantStarted() launched {
	l.s.t.Helper()
	if !l.started() {
		l.s.t.Fatalf("%s was kept down by %s", l.agent.Name(), l.Wait())
	}
	return l
}

func (l launched) wantRefused(texts ...string) {
	l.s.t.Helper()
	if l.started() {
		l.s.t.Fatalf("%s was started", l.agent.Name())
	}
	l.Wait().WantCode(78).WantOutput(texts...)
}

// crash kills the agent, with which consul-join ends.
func (l launched) crash() {
	l.s.t.Helper()
	if !l.started() {
		return
	}
	pid, err := strconv.Atoi(l.s.read(l.pidFile()))
	l.s.must(err)
	process, err := os.FindProcess(pid)
	l.s.must(err)
	l.s.must(process.Kill())
	l.Wait()
}

// is asserts the exit code and the reason of check or ensure.
func (a answer) is(code int, reason string) answer {
	a.t.Helper()
	if a.result.Code != code || a.Reason != reason {
		a.t.Errorf("got %d %s, want %d %s, from %s", a.result.Code, a.Reason, code, reason, a.result)
	}
	return a
}

// finds asserts the exit code, and each finding as "severity code". Of the findings that
// compare clusters or names there may be no other; an outage may show beside them.
func (a answer) finds(code int, want ...string) answer {
	a.t.Helper()
	verdicts := []string{
		"split_brain", "would_merge", "unconfirmed", "not_met", "pool_partitioned", "wrong_pool",
		"name_conflict", "node_id_conflict", "advertise_unreachable",
	}
	var got []string
	for _, f := range a.Findings {
		if finding := f.Severity + " " + f.Code; slices.Contains(verdicts, f.Code) || slices.Contains(want, finding) {
			got = append(got, finding)
		}
	}
	slices.Sort(got)
	if a.result.Code != code || !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(want))) {
		a.t.Errorf("got %d %q, want %d %q, from %s", a.result.Code, got, code, want, a.result)
	}
	return a
}

var destructive = regexp.MustCompile(`(?i)\b(empty|wipe|erase|delete)\b[^.;]*\bdata\b`)

// sparesData asserts that no advice destroys data, as befits what is not proved.
func (a answer) sparesData() answer {
	a.t.Helper()
	if advice := destructive.FindString(a.result.Stdout); advice != "" {
		a.t.Errorf("%q is advised without proof by %s", advice, a.result)
	}
	return a
}

func (a answer) says(texts ...string) answer {
	a.t.Helper()
	a.result.WantOutput(texts...)
	return a
}

func (a answer) showsPools(n int) answer {
	a.t.Helper()
	if len(a.Pools) != n {
		a.t.Errorf("got %d pools, want %d, from %s", len(a.Pools), n, a.result)
	}
	return a
}

func (a answer) vets(vetted, dials int) answer {
	a.t.Helper()
	if a.Vetted != vetted || a.Dials != dials {
		a.t.Errorf("vetted %d of %d, want %d of %d, in %s", a.Vetted, a.Dials, vetted, dials, a.result)
	}
	return a
}

// wantLine fails the test unless one line of the output has all the texts.
func (s *site) wantLine(output string, texts ...string) {
	s.t.Helper()
	for line := range strings.Lines(output) {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			return
		}
	}
	s.t.Errorf("no line has %q in:\n%s", texts, output)
}
