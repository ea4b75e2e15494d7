package clitest

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// patience is how long a run may take before it counts as hung.
const patience = 2 * time.Minute

// Command is a run of consul-join. Its environment holds only Env and what any
// program needs, such as PATH.
type Command struct {
	Args  []string
	Env   []string // NAME=VALUE
	Dir   string
	Stdin string
	Under []string // a program and its arguments, which consul-join's follow
	// Find leaves the search for the agent on, as users have it. The test must name
	// its agent with --http-addr, or have its own PID and mount namespace.
	Find bool
}

// NoFinding is the variable that keeps consul-join from finding the host's agent, or another test's.
const NoFinding = "CONSUL_JOIN_FIND_CONFIG=false"

func findVariable(find bool) string {
	if find {
		return "CONSUL_JOIN_FIND_CONFIG="
	}
	return NoFinding
}

// Run runs consul-join to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Command{Args: args}.Run(t)
}

// Start starts consul-join in the background.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return Command{Args: args}.Start(t)
}

// Run runs the command to its end.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	return c.Start(t).Wait()
}

// Start starts the command, and kills it when the test ends.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	p := &Process{t: t, args: c.Args}
	argv := slices.Concat(c.Under, []string{Binary(t)}, c.Args)
	cmd := exec.Command(argv[0], argv[1:]...)
	// The race detector otherwise sleeps for a second at every exit.
	cmd.Env = slices.Concat(child.Env(), []string{"GORACE=atexit_sleep_ms=0", findVariable(c.Find)}, c.Env)
	cmd.Dir = c.Dir
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.WaitDelay = 5 * time.Second // a grandchild may hold the pipes open

	var err error
	p.started = time.Now()
	if p.process, err = child.Start(cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.process.Kill()
		if strings.Contains(p.Stderr(), "WARNING: DATA RACE") {
			t.Errorf("data race in %s", p.result())
		}
	})
	return p
}

// Process is a consul-join that was started in the background.
type Process struct {
	t              testing.TB
	args           []string
	process        *child.Process
	started        time.Time
	stdout, stderr output
}

// PID is the process's id.
func (p *Process) PID() int { return p.process.PID() }

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited says whether the process has ended.
func (p *Process) Exited() bool { return p.process.Exited() }

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) {
	p.t.Helper()
	if err := p.process.Signal(sig); err != nil {
		p.t.Fatalf("signal %v: %v\n%s%s", sig, err, p.Stdout(), p.Stderr())
	}
}

// WaitOutput waits until text has appeared on either stream.
func (p *Process) WaitOutput(text string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		over := p.Exited() || time.Now().After(deadline)
		if strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text) {
			return
		}
		if over {
			p.process.Kill()
			p.t.Fatalf("%q never appeared in %s", text, p.result())
		}
	}
}

// Wait waits for the process to end, and fails the test if it hangs.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.process.Done():
	case <-time.After(patience):
		p.process.Kill()
		p.t.Fatalf("still running after %v: %s", patience, p.result())
	}
	return p.result()
}

func (p *Process) result() Result {
	code := p.process.Wait()
	return Result{t: p.t, Args: p.args, Code: code, Stdout: p.Stdout(), Stderr: p.Stderr(), Elapsed: time.Since(p.started)}
}

// output is a buffer that may be read while the process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
