package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-join/consul-join/internal/ownchild"
)

func init() {
	roles["init"] = func([]string) int {
		if err := playInit(); err != nil {
			fmt.Println(err)
			return 1
		}
		return 0
	}
}

// playInit makes orphans of each kind, while it runs programs of its own.
func playInit() error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	stdout := os.Stdout
	os.Stdout = w
	p, err := Start([]string{"sh", "-c", `for i in 1 2 3 4 5; do (sleep 0.1 & echo $!); (setsid sleep 0.1 & echo $!); done; exec sleep 100`}, time.Minute)
	os.Stdout = stdout
	if err != nil {
		return err
	}
	var orphans []int
	for range 10 {
		var pid int
		if _, err := fmt.Fscan(r, &pid); err != nil {
			return err
		}
		orphans = append(orphans, pid)
	}

	for range 10 {
		if _, err := runOwn("exit 9", false); err != nil {
			return err
		}
		// timeout leads a group of its own, as a program that this process starts does.
		for _, script := range []string{"sleep 0.01 & echo $!; exit 9", "timeout 5 sleep 0.01 & echo $!; exit 9"} {
			out, err := runOwn(script, true)
			if err != nil {
				return err
			}
			pid, err := strconv.Atoi(strings.TrimSpace(out))
			if err != nil {
				return err
			}
			orphans = append(orphans, pid)
		}
	}

	deadline := time.Now().Add(30 * time.Second)
	for _, pid := range orphans {
		// A zombie still takes signals.
		for syscall.Kill(pid, 0) == nil {
			if time.Now().After(deadline) {
				return fmt.Errorf("orphan %d was not reaped", pid)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	p.Stop()
	if code := p.Wait(); code != 143 {
		return fmt.Errorf("the child's exit code is %d, want 143", code)
	}
	return nil
}

// runOwn runs a script that exits 9, and is slow to ask for that status.
func runOwn(script string, ownGroup bool) (output string, err error) {
	var out strings.Builder
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout = &out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
	wait := cmd.Wait
	if ownGroup {
		wait, err = ownchild.Start(cmd)
	} else {
		err = cmd.Start()
	}
	if err != nil {
		return "", err
	}
	time.Sleep(50 * time.Millisecond)
	if err := wait(); cmd.ProcessState.ExitCode() != 9 {
		return "", fmt.Errorf("an exit status was stolen: %w", err)
	}
	return out.String(), nil
}

func TestPID1ReapsOnlyOrphans(t *testing.T) {
	a := prepare(t, "init")
	a.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	probe := exec.CommandContext(t.Context(), "true")
	probe.SysProcAttr = a.SysProcAttr
	if err := probe.Run(); errors.Is(err, os.ErrPermission) && os.Getenv("CI") != "true" {
		t.Skip("a PID namespace needs root")
	}
	a.start().finishWith(0, "")
}

func TestChildStopsWhenItsSupervisorIsKilled(t *testing.T) {
	a := prepare(t, "supervisor", "1m", "sh", "-c", "echo started; exec sleep 100").start()
	a.expect("started")
	a.signal(syscall.SIGKILL)
	a.finishWith(-1, "")
}
