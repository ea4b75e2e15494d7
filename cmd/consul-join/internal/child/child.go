// Package child starts the program that follows "--": in place of this process
// with [Become], or beside it with [Start].
package child

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/initproc"
	"github.com/consul-join/consul-join/internal/ownchild"
)

// Consul swallows a signal that arrives while it starts, and 1.7 can swallow its
// first one at any age, so a stop is repeated. A second signal cuts a graceful
// leave short, so the repeat waits for one to end.
const (
	startUpTime  = 10 * time.Second
	usualLeave   = 5 * time.Second
	longestLeave = 16 * time.Second // Consul gives up after 15
)

const restartGrace = time.Second

// Process is a running program. Its methods are safe for concurrent use.
type Process struct {
	path    string
	process *os.Process
	ended   chan int // gets the exit code of each start
	started time.Time
	grace   time.Duration

	stopOnce sync.Once
	stop     chan struct{} // closed by Stop
	stopping chan struct{}
	hangups  chan struct{}
	restarts chan []string
	exited   chan struct{}
	exitCode int // set before exited closes
}

// Start runs argv with this process's standard streams, and its environment
// less systemd's notification variables. An error is a [*StartError].
//
// Until the program ends, signals to this process go to it, and it is killed
// once grace has passed since the first SIGTERM, SIGINT or [Process.Stop]. It
// also calls [ReapOrphans].
func Start(argv []string, grace time.Duration) (*Process, error) {
	path, err := find(argv)
	if err != nil {
		return nil, err
	}
	p := &Process{
		path:     path,
		ended:    make(chan int, 1),
		restarts: make(chan []string),
		grace:    grace,
		stop:     make(chan struct{}),
		stopping: make(chan struct{}),
		hangups:  make(chan struct{}, 1),
		exited:   make(chan struct{}),
	}
	// Listen first, so that no signal falls between the start and the handler.
	signals := make(chan os.Signal, 32)
	signal.Notify(signals, handledSignals...)
	initproc.HandOver()
	if err := p.launch(argv); err != nil {
		signal.Stop(signals)
		return nil, startFailed(argv[0], err)
	}
	go p.supervise(signals)
	ReapOrphans()
	return p, nil
}

// Stop sends SIGTERM, and SIGKILL after the grace period. It does not wait, and
// does nothing if the program has already been told to stop.
func (p *Process) Stop() { p.stopOnce.Do(func() { close(p.stop) }) }

// Restart ends the program, and starts it again with other arguments. It is for one that has nothing to lose,
// since it is killed after a second. It does nothing once the program has been told to stop, or has ended.
func (p *Process) Restart(argv []string) {
	select {
	case p.restarts <- argv:
	case <-p.exited:
	}
}

// Stopping is closed once the program is told to stop, just before it hears.
func (p *Process) Stopping() <-chan struct{} { return p.stopping }

// Hangups receives after a SIGHUP has been forwarded. Unread ones count as one.
func (p *Process) Hangups() <-chan struct{} { return p.hangups }

// Wait blocks until the program ends, and returns its exit code, or 128 plus
// the signal that ended it.
func (p *Process) Wait() (exitCode int) {
	<-p.exited
	return p.exitCode
}

func (p *Process) launch(argv []string) error {
	started := make(chan error)
	go p.run(argv, started)
	return <-started
}

func (p *Process) relaunch(argv []string) {
	forward(p.process, syscall.SIGTERM)
	select {
	case <-p.ended:
	case <-time.After(restartGrace):
		kill(p.process)
		<-p.ended
	}
	if err := p.launch(argv); err != nil {
		p.ended <- exitCodeOf(startFailed(argv[0], err))
	}
}

func (p *Process) run(argv []string, started chan<- error) {
	defer holdThread()()
	cmd := command(p.path, argv)
	cmd.Env, cmd.SysProcAttr = slices.DeleteFunc(os.Environ(), isNotifyVariable), detached()
	wait, err := ownchild.Start(cmd)
	if err != nil {
		started <- err
		return
	}
	p.process, p.started = cmd.Process, time.Now()
	started <- nil
	_ = wait() // its state says more
	p.ended <- exitCodeIn(cmd.ProcessState)
}

// command shares this process's standard streams.
func command(path string, argv []string) *exec.Cmd {
	return &exec.Cmd{Path: path, Args: argv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

// isNotifyVariable matches what would let the agent tell systemd that the unit is ready or alive.
func isNotifyVariable(entry string) bool {
	return strings.HasPrefix(entry, "NOTIFY_SOCKET=") || strings.HasPrefix(entry, "WATCHDOG_")
}

func exitCodeIn(state *os.ProcessState) int {
	if state == nil {
		return 1 // the status is lost, so it can't be called a success
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

func (p *Process) supervise(signals chan os.Signal) {
	defer signal.Stop(signals)
	var deadline, repeat <-chan time.Time
	stop := p.stop
	askToStop := func(sig os.Signal) {
		if deadline == nil {
			deadline, stop = time.After(p.grace), nil
			close(p.stopping)
		}
		forward(p.process, sig)
		repeat = time.After(longestLeave)
		if time.Since(p.started) < startUpTime && p.grace > 0 {
			repeat = time.After(min(usualLeave, p.grace/2))
		}
	}
	for {
		select {
		case p.exitCode = <-p.ended:
			close(p.exited)
			return
		case argv := <-p.restarts:
			if deadline == nil {
				p.relaunch(argv)
			}
		case <-stop:
			askToStop(syscall.SIGTERM)
		case <-repeat:
			askToStop(syscall.SIGTERM)
		case <-deadline:
			kill(p.process)
		case sig := <-signals:
			switch sig {
			case syscall.SIGTERM, syscall.SIGINT:
				askToStop(sig)
			case syscall.SIGHUP:
				forward(p.process, sig)
				select {
				case p.hangups <- struct{}{}:
				default:
				}
			default:
				forward(p.process, sig)
			}
		}
	}
}
