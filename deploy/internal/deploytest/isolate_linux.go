package deploytest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

const isolatedVariable = "DEPLOYTEST_ISOLATED"

var errNotIsolated = errors.New("TestMain did not call Isolate")

// Isolate is for TestMain. It starts the test binary again in network, mount
// and PID namespaces of its own. Nothing that a test starts can then reach
// another host, change this one's mounts, or outlive the tests.
//
// It returns in the new process, or in this one if there is no privilege.
// Each of prepare runs first, while there is still a network; if one fails, so do the tests.
func Isolate(prepare ...*exec.Cmd) {
	if os.Getenv(isolatedVariable) != "" {
		errNotIsolated = enterNamespaces()
		return
	}
	// The tests build consul-join, and there is no network inside to fetch its modules.
	_, errNotIsolated = output(exec.Command("go", "list", "-deps", repo+"/cmd/consul-join"))
	if errNotIsolated != nil {
		return
	}
	for _, cmd := range prepare {
		if _, err := output(cmd); err != nil {
			panic(err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		errNotIsolated = err
		return
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		Unshareflags: syscall.CLONE_NEWNS, // this way Go also makes every mount private
		Pdeathsig:    syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
	if err := cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		errNotIsolated = fmt.Errorf("making namespaces needs root: %w", err)
		return
	}
	_ = cmd.Wait() // the exit code says it all
	os.Exit(cmd.ProcessState.ExitCode())
}

func enterNamespaces() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is set outside the tests' namespaces; unset it", isolatedVariable)
	}
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	_, err := output(exec.Command("ip", "link", "set", "lo", "up"))
	return err
}

// NeedIsolation skips the test unless Isolate worked.
func NeedIsolation(t testing.TB) {
	t.Helper()
	Need(t, errNotIsolated)
}

// Overlay shows the root's copy of a directory over this machine's, read-only,
// until the test ends. Only the isolated tests see it.
func (r Root) Overlay(dir string) {
	r.t.Helper()
	NeedIsolation(r.t)
	if err := syscall.Mount("overlay", dir, "overlay", syscall.MS_RDONLY, "lowerdir="+r.Dir+dir+":"+dir); err != nil {
		Need(r.t, fmt.Errorf("mount an overlay on %s: %w", dir, err))
	}
	r.t.Cleanup(func() { Must(r.t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}
