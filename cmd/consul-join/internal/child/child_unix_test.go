//go:build unix

package child

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary plays each part, chosen by its first argument.
var roles = map[string]func(args []string) (exitCode int){
	"become": func(argv []string) int {
		code, err := Become(argv)
		fmt.Println(err)
		return code
	},
	// supervisor GRACE PROGRAM... calls Stop at the first line of its input.
	"supervisor": func(args []string) int {
		grace, _ := time.ParseDuration(args[0])
		p, err := Start(args[1:], grace)
		if err != nil {
			fmt.Println(err)
			return exitCodeOf(err)
		}
		go func() {
			if bufio.NewScanner(os.Stdin).Scan() {
				p.Stop()
				p.Stop()
			}
		}()
		code := p.Wait()
		select {
		case <-p.Stopping():
			fmt.Println("told to stop")
		default:
		}
		if len(p.Hangups()) > 0 {
			fmt.Println("hung up")
		}
		return code
	},
	// listener prints each signal, and exits 7 at SIGUSR2.
	"listener": func([]string) int {
		signals := make(chan os.Signal, 16)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
		fmt.Println("listening")
		for sig := <-signals; sig != syscall.SIGUSR2; sig = <-signals {
			fmt.Println(sig)
		}
		return 7
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		os.Exit(roles[os.Args[1]](os.Args[2:]))
	}
	os.Exit(m.Run())
}

type actor struct {
	*exec.Cmd
	t      *testing.T
	input  io.Writer
	output *bufio.Reader
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prepare(t *testing.T, args ...string) *actor {
	t.Helper()
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &actor{Cmd: cmd, t: t}
}

func (a *actor) start() *actor {
	a.t.Helper()
	r, w, err := os.Pipe()
	must(a.t, err)
	a.t.Cleanup(func() { _ = r.Close() })
	must(a.t, r.SetReadDeadline(time.Now().Add(45*time.Second)))
	a.Stdout, a.output = w, bufio.NewReader(r)
	a.input, err = a.StdinPipe()
	must(a.t, err)
	must(a.t, a.Start())
	must(a.t, w.Close())
	return a
}

func (a *actor) expect(want string) {
	a.t.Helper()
	if line, err := a.output.ReadString('\n'); line != want+"\n" {
		a.t.Fatalf("got %q (%v), want %q", line, err, want)
	}
}

func (a *actor) signal(sig os.Signal) { must(a.t, a.Process.Signal(sig)) }

// finish returns the rest of the output, once every process that holds it has gone.
func (a *actor) finish(wantCode int) string {
	a.t.Helper()
	rest, err := io.ReadAll(a.output)
	must(a.t, err)
	_ = a.Wait()
	if code := a.ProcessState.ExitCode(); code != wantCode {
		a.t.Errorf("exit code %d, want %d; output %q", code, wantCode, rest)
	}
	return string(rest)
}

func (a *actor) finishWith(wantCode int, wantOutput string) {
	a.t.Helper()
	if got := a.finish(wantCode); got != wantOutput {
		a.t.Errorf("got %q, want %q", got, wantOutput)
	}
}

func TestBecomeKeepsProcessArgumentsAndEnvironment(t *testing.T) {
	a := prepare(t, "become", "sh", "-c", `printf '%s|' $$ "$NOTIFY_SOCKET" "$@"; exit 3`, "sh", "", "a b", "--", "$HOME")
	a.Env = append(os.Environ(), "NOTIFY_SOCKET=kept")
	a.start().finishWith(3, fmt.Sprintf("%d|kept||a b|--|$HOME|", a.Process.Pid))
}

func TestStartFailures(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"crlf": "#!/bin/sh\r\n", "garbage": "\x00\x01", "plain": "#!/bin/sh\n"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	must(t, os.Chmod(filepath.Join(dir, "plain"), 0o600))
	for _, tc := range []struct {
		program string
		code    int
		want    string
	}{
		{"", 127, "name a program"},
		{"absent", 127, "not found on PATH"},
		{"./absent", 127, "no such file"},
		{"crlf", 127, "interpreter"},
		{"plain", 126, "not executable"},
		{"./plain", 126, "permission denied"},
		{"garbage", 126, "#! line"},
		{"./", 126, "directory"},
	} {
		for _, role := range [][]string{{"become"}, {"supervisor", "1s"}} {
			t.Run(role[0]+" "+tc.program, func(t *testing.T) {
				self, err := filepath.Abs(os.Args[0])
				must(t, err)
				a := prepare(t, append(role, tc.program, "-token=s3cr3t")...)
				a.Path, a.Dir, a.Env = self, dir, append(os.Environ(), "PATH="+dir)
				got := a.start().finish(tc.code)
				if !strings.Contains(got, tc.want) || !strings.Contains(got, `"`+tc.program+`"`) || strings.Contains(got, "s3cr3t") {
					t.Errorf("got %q, want the program, %q and no argument", got, tc.want)
				}
			})
		}
	}
	if _, err := Start(nil, 0); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("no program: got %v", err)
	}
}

func TestExitCodes(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 2": 2, "exit 255": 255, "kill -KILL $$": 137, "kill -TERM $$": 143} {
		t.Run(script, func(t *testing.T) {
			prepare(t, "supervisor", "1m", "sh", "-c", script).start().finishWith(want, "")
		})
	}
}

func TestChildCannotNotifySystemd(t *testing.T) {
	a := prepare(t, "supervisor", "1m", "sh", "-c", `echo "$NOTIFY_SOCKET$WATCHDOG_USEC$WATCHDOG_PID$OTHER"`)
	a.Env = append(os.Environ(), "NOTIFY_SOCKET=a", "WATCHDOG_USEC=1", "WATCHDOG_PID=2", "OTHER=kept")
	a.start().finishWith(0, "kept\n")
}

func startListener(t *testing.T, grace string) *actor {
	t.Helper()
	a := prepare(t, "supervisor", grace, os.Args[0], "listener").start()
	a.expect("listening")
	return a
}

func TestSignalsAreForwarded(t *testing.T) {
	a := startListener(t, "1m")
	a.signal(syscall.SIGPIPE)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1} {
		a.signal(sig)
		a.expect(sig.String())
	}
	a.signal(syscall.SIGUSR2)
	a.finishWith(7, "hung up\n")
}

// A terminal sends Ctrl-C to the whole foreground group.
func TestCtrlCArrivesOnce(t *testing.T) {
	a := startListener(t, "1m")
	// While the supervisor is suspended, anything that the child hears came directly.
	a.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(a.Process.Pid, &status, syscall.WUNTRACED, nil)
	must(t, err)
	must(t, syscall.Kill(-a.Process.Pid, syscall.SIGINT))
	time.Sleep(200 * time.Millisecond) // keeps two signals from merging into one
	a.signal(syscall.SIGCONT)
	a.expect("interrupt")
	a.signal(syscall.SIGUSR2)
	a.finishWith(7, "told to stop\n")
}

func TestEarlySIGTERMIsRepeated(t *testing.T) {
	const script = `trap 'trap "exit 5" TERM; echo swallowed' TERM; echo starting; while :; do sleep 0.05; done`
	a := prepare(t, "supervisor", "1m", "sh", "-c", script).start()
	a.expect("starting")
	a.signal(syscall.SIGTERM)
	a.finishWith(5, "swallowed\ntold to stop\n")
}

// A second signal would cut Consul's graceful leave short, which may take 15 s.
func TestLaterSIGTERMIsRepeatedOnlyAfterALeave(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "listener")
	cmd.SysProcAttr = detached()
	a := (&actor{Cmd: cmd, t: t}).start()
	a.expect("listening")
	p := &Process{
		process: a.Process, started: time.Now().Add(-startUpTime), grace: time.Minute,
		stopping: make(chan struct{}), exited: make(chan struct{}),
	}
	defer close(p.exited)
	signals := make(chan os.Signal, 1)
	signals <- syscall.SIGTERM
	asked := time.Now()
	go p.supervise(signals)
	a.expect("terminated")
	a.expect("terminated")
	if took := time.Since(asked); took < 15*time.Second {
		t.Errorf("repeated after %v", took)
	}
	a.signal(syscall.SIGUSR2)
	a.finishWith(7, "")
}

func TestStopKillsTheWholeGroupAfterTheGrace(t *testing.T) {
	a := prepare(t, "supervisor", "300ms", "sh", "-c", `trap "" TERM; sleep 100 & echo deaf; wait`).start()
	a.expect("deaf")
	stoppedAt := time.Now()
	_, err := io.WriteString(a.input, "stop\n")
	must(t, err)
	a.finishWith(137, "told to stop\n")
	if took := time.Since(stoppedAt); took < 300*time.Millisecond {
		t.Errorf("killed after %v, before the grace had passed", took)
	}
}
