package consultest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/testutil/internal/child"
	"github.com/consul-join/consul-join/testutil/internal/loopback"
)

// Start configures and starts an agent. The caller must Close it.
func Start(ctx context.Context, cfg Config) (*Agent, error) {
	a, err := Configure(cfg)
	if err != nil {
		return nil, err
	}
	if err := a.Start(ctx); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Start runs the agent, for the first time or again, and waits for its API.
func (a *Agent) Start(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		logged := len(a.Log())
		err := a.startOnce(ctx)
		// On a busy machine, a Consul 1.7 client with ACLs can lose a race
		// with its own start-up, and panic.
		if err == nil || attempt == 5 || !strings.Contains(a.Log()[logged:], "(*Client).monitorACLMode") {
			return err
		}
	}
}

func (a *Agent) startOnce(ctx context.Context) error {
	const ready = "Consul agent running!"
	earlier := strings.Count(a.Log(), ready)
	process, err := a.spawn()
	if err != nil {
		return err
	}
	err = Poll(ctx, func() error {
		if process.Exited() {
			return nil
		}
		// Consul holds its log back until this line, and Joins reads the log.
		if strings.Count(a.Log(), ready) == earlier {
			return errors.New("it is still starting")
		}
		_, err := a.Members()
		return err
	})
	if err == nil && process.Exited() {
		err = fmt.Errorf("exit code %d", process.Wait())
	}
	if err != nil {
		return fmt.Errorf("start %s: %w\n%s", a.Name(), err, a.Log())
	}
	return block{}.write(a.hiddenPath())
}

func (a *Agent) spawn() (*child.Process, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.process != nil && !a.process.Exited() {
		return nil, fmt.Errorf("%s is already running", a.Name())
	}
	if err := a.hiddenSettings().write(a.hiddenPath()); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(a.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	argv := slices.Concat(a.cfg.Under, a.Command())
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = child.Env()
	a.process, err = child.Start(cmd)
	return a.process, err
}

// withProcess calls act on the running process, and fails if there is none.
func (a *Agent) withProcess(act func(*child.Process) error) error {
	a.mu.Lock()
	process := a.process
	a.mu.Unlock()
	if process == nil || process.Exited() {
		return fmt.Errorf("%s is not running", a.Name())
	}
	return act(process)
}

// Kill ends the agent as a crash would. Its peers come to see it as failed.
func (a *Agent) Kill() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.process != nil && !a.process.Exited() {
		a.process.Kill()
		if len(a.cfg.Under) > 0 {
			a.waitAddressFree()
		}
	}
	a.transport.CloseIdleConnections()
}

// waitAddressFree waits for an agent that dies a moment after the program that ran it.
func (a *Agent) waitAddressFree() {
	// If it stays taken, the next start there says so.
	_ = Poll(context.Background(), func() error {
		if !loopback.Free(a.LANAddr()) {
			return errors.New("the address is taken")
		}
		return nil
	})
}

// Stop has the agent leave its cluster, and waits for it to exit.
func (a *Agent) Stop(ctx context.Context) error {
	return a.withProcess(func(process *child.Process) error {
		// The agent may exit before it answers, so only staying up is an error.
		leaveErr := a.recovery.Agent().Leave()
		return Poll(ctx, func() error {
			if process.Exited() {
				return nil
			}
			return errors.Join(fmt.Errorf("%s still runs", a.Name()), leaveErr)
		})
	})
}

// Restart kills the agent and starts it again with its data.
func (a *Agent) Restart(ctx context.Context) error {
	a.Kill()
	return a.Start(ctx)
}

// Freeze suspends the agent: it accepts connections and answers nothing.
func (a *Agent) Freeze() error { return a.withProcess((*child.Process).Freeze) }

// Thaw resumes a frozen agent.
func (a *Agent) Thaw() error { return a.withProcess((*child.Process).Thaw) }

// Log is all that the agent has logged, at info level, across restarts.
func (a *Agent) Log() string {
	text, _ := os.ReadFile(a.logPath()) // missing until the first start
	return string(text)
}

func (a *Agent) logPath() string { return filepath.Join(a.dir, "agent.log") }

// Joins counts the LAN and WAN joins that the agent has begun, successful or
// not. Those of its own retry_join count; those of Join and JoinWAN don't.
func (a *Agent) Joins() int {
	log := a.Log()
	return strings.Count(log, "(LAN) joining") + strings.Count(log, "(WAN) joining") - int(a.ownJoins.Load())
}
