package longrun

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/testutil/clitest"
	"github.com/consul-join/consul-join/testutil/consultest"
)

func needPrivilege(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, os.ErrPermission) && os.Getenv("CI") != "true" {
		t.Skip("making a namespace needs root")
	}
	must(t, err)
}

// container is run as PID 1 of a new PID namespace, which ends with it.
type container struct {
	t       *testing.T
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

func startContainer(t *testing.T, env []string, args ...string) *container {
	t.Helper()
	c := &container{t: t, logPath: filepath.Join(t.TempDir(), "log"), done: make(chan struct{})}
	log, err := os.Create(c.logPath)
	must(t, err)
	defer func() { _ = log.Close() }()
	c.cmd = exec.CommandContext(t.Context(), clitest.Binary(t), append([]string{"run"}, args...)...)
	c.cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", clitest.NoFinding},
		briskPace, env)
	c.cmd.Stdout, c.cmd.Stderr = log, log
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Setsid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// Pdeathsig fires when the starting thread ends, so this one is kept.
		runtime.LockOSThread()
		defer close(c.done)
		err := c.cmd.Start()
		started <- err
		if err == nil {
			_ = c.cmd.Wait()
		}
	}()
	needPrivilege(t, <-started)
	t.Cleanup(func() {
		<-c.done
		if t.Failed() || strings.Contains(c.log(), "DATA RACE") {
			t.Errorf("output of run:\n%s", c.log())
		}
	})
	return c
}

// startScript runs a shell script where the agent would be. No API ever answers.
func startScript(t *testing.T, script string, flags ...string) *container {
	t.Helper()
	return startContainer(t, nil, append(flags, "--http-addr", nowhere(t), nowhere(t), "--", tempFile(t, "#!/bin/sh\n"+script))...)
}

func (c *container) log() string {
	text, _ := os.ReadFile(c.logPath)
	return string(text)
}

func (c *container) waitOutput(text string) {
	c.t.Helper()
	waitText(c.t, c.log, text)
}

func (c *container) signal(sig os.Signal) {
	c.t.Helper()
	must(c.t, c.cmd.Process.Signal(sig))
}

func (c *container) wantExit(want int) {
	c.t.Helper()
	select {
	case <-c.done:
	case <-time.After(time.Minute):
		c.t.Fatal("still running")
	}
	if got := c.cmd.ProcessState.ExitCode(); got != want {
		c.t.Errorf("ended with %v, want code %d", c.cmd.ProcessState, want)
	}
}

const idle = "\nwhile :; do sleep 0.05; done\n"

func TestRunJoinsTheAgentAndLetsItLeave(t *testing.T) {
	t.Parallel()
	server := consultest.NewUnstarted(t, consultest.Config{BootstrapExpect: 1})
	agent := consultest.NewUnstarted(t, consultest.Config{})
	systemd := newNotifySocket(t)
	// Each round's program leaves an orphan, and its output counts only with its exit status.
	calls := tempFile(t, "")
	finder := tempFile(t, fmt.Sprintf("#!/bin/sh\n(true &)\necho >>%s\necho %s\n", calls, server.Target()))
	c := startContainer(t, systemd.env(), append([]string{"--config-dir", agent.ConfigDir(), "exec=" + finder, "--"}, agent.Command()...)...)

	// Rounds that fail to join leave the agent running.
	c.waitOutput("Consul agent running!")
	waitText(t, func() string { text, _ := os.ReadFile(calls); return string(text) }, strings.Repeat("\n", 5))
	server.Start()
	server.WaitStatus(agent.Name(), consultest.Alive)
	consultest.Eventually(t, func() error { n, _ := systemd.heard("READY=1"); return positive("READY", n) })
	if strings.Contains(c.log(), "no child process") {
		t.Error("the exit status of the exec= program was lost")
	}

	c.signal(syscall.SIGTERM)
	c.wantExit(0)
	server.WaitStatus(agent.Name(), consultest.Left)
	if _, leaving, _ := strings.Cut(c.log(), "Gracefully shutting down"); leaving == "" || strings.Contains(leaving, "(LAN) joining") {
		t.Error("want a graceful leave, and no join after it began")
	}
}

func TestRunGivesTheChildsExitCode(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int{"exit 0": 0, "exit 3": 3, "exit 255": 255, "kill -KILL $$": 137, "kill -USR1 $$": 138} {
		startScript(t, `[ $PPID = 1 ] || exit 99; `+script).wantExit(want)
	}
	notExecutable := tempFile(t, "#!/bin/sh\n")
	must(t, os.Chmod(notExecutable, 0o600))
	for program, want := range map[string]int{"no-such-program": 127, notExecutable: 126} {
		c := startContainer(t, nil, "--http-addr", nowhere(t), nowhere(t), "--", program)
		c.wantExit(want)
		c.waitOutput(program)
	}
	startContainer(t, nil, "--http-addr", nowhere(t), nowhere(t)).wantExit(64)
}

func TestRunReapsOrphans(t *testing.T) {
	t.Parallel()
	// A zombie still takes signals, so the loop ends only when each has been reaped.
	startScript(t, `
		orphans=$(for i in $(seq 30); do (sleep 0.1 >/dev/null & echo $!); done)
		for pid in $orphans; do
			while kill -0 $pid 2>/dev/null; do sleep 0.05; done
		done
		exit 7`).wantExit(7)
}

func TestRunForwardsSignals(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]syscall.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT} {
		c := startScript(t, `for s in HUP USR1 USR2 QUIT; do trap "echo heard $s" $s; done; trap "exit 5" `+name+`; echo trapping`+idle)
		c.waitOutput("trapping")
		for name, sig := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2, "QUIT": syscall.SIGQUIT} {
			c.signal(sig)
			c.waitOutput("heard " + name)
		}
		c.signal(last)
		c.wantExit(5)
	}
}

func TestRunKillsAfterTheGrace(t *testing.T) {
	t.Parallel()
	c := startScript(t, `trap "" TERM; echo deaf`+idle, "--grace", "1s")
	c.waitOutput("deaf")
	asked := time.Now()
	c.signal(syscall.SIGTERM)
	c.wantExit(137)
	if took := time.Since(asked); took < time.Second {
		t.Errorf("killed after %v", took)
	}
}

func TestRunTimeoutBeforeTheFirstJoin(t *testing.T) {
	t.Parallel()
	const script = `trap "echo asked to stop; exit 0" TERM` + idle
	for api, want := range map[string]int{newClient(t).URL(): 1, nowhere(t): 69} {
		c := startContainer(t, nil, "--timeout", "2s", "--http-addr", api, nowhere(t), "--", tempFile(t, "#!/bin/sh\n"+script))
		c.wantExit(want)
		c.waitOutput("asked to stop")
	}
}

func TestRunTimeoutEndsWithTheFirstJoin(t *testing.T) {
	t.Parallel()
	server := newServer(t, consultest.Config{})
	w := startWatcher(t, "run", nil, "--timeout", "3s", "--http-addr", server.URL(), server.Target(), "--", "sleep", "100")
	w.waitReady()
	deadline := time.Now().Add(3 * time.Second)
	server.Kill()
	w.waitUnready()
	time.Sleep(time.Until(deadline))
	w.waitRounds(2)
	w.terminate().WantCode(143)
}

func TestRunKeepsSystemdFromTheChild(t *testing.T) {
	t.Parallel()
	env := append(newNotifySocket(t).env(), "KEPT=yes")
	c := startContainer(t, env, "--http-addr", nowhere(t), nowhere(t), "--", "env")
	c.wantExit(0)
	if log := c.log(); !strings.Contains(log, "KEPT=yes") || strings.Contains(log, "NOTIFY_SOCKET") || strings.Contains(log, "WATCHDOG_") {
		t.Error("want the environment without systemd's variables")
	}
}
