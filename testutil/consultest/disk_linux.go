package consultest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// FreezeDisk holds up each of the agent's calls that flush a file, as a disk that has stopped
// answering does, until thaw is called or the test ends. It needs strace, and the right to trace.
func (a *TestAgent) FreezeDisk() (thaw func()) {
	a.t.Helper()
	if _, err := exec.LookPath("strace"); err != nil && os.Getenv("CI") != "true" {
		a.t.Skip(err)
	}
	var pid int
	must(a.t, a.withProcess(func(p *child.Process) error {
		pid = p.PID()
		return nil
	}))
	const flushes = "fsync,fdatasync"
	//nolint:gosec // the test's own agent
	strace := exec.Command("strace", "-f", "-qq", "-o", os.DevNull, "-p", strconv.Itoa(pid),
		"-e", "trace="+flushes, "-e", "inject="+flushes+":delay_enter=600s")
	must(a.t, strace.Start())
	thaw = sync.OnceFunc(func() {
		_ = strace.Process.Kill()
		_ = strace.Wait()
	})
	a.t.Cleanup(thaw)
	Eventually(a.t, func() error {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
		for _, thread := range threads {
			if status, _ := os.ReadFile(thread); strings.Contains(string(status), "TracerPid:\t0\n") {
				return errors.New("strace has not attached to every thread")
			}
		}
		return nil
	})
	return thaw
}
