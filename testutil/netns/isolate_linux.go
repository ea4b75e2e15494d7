package netns

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

const isolatedVariable = "NETNS_ISOLATED"

// Isolate is for TestMain. It starts the test binary again in a network
// namespace, and returns in that process; or in this one, if it has no privilege.
// prepare runs first, while there is still a network to fetch things over.
func Isolate(prepare func() error) {
	if outer := os.Getenv(isolatedVariable); outer != "" {
		errNotIsolated = enter(outer)
		return
	}
	self, err := os.Executable()
	if err == nil {
		err = prepare()
	}
	if err != nil {
		errNotIsolated = err
		return
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolatedVariable+"="+current())
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig fires when the starting thread ends
	if err := cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		errNotIsolated = fmt.Errorf("a network namespace needs root: %w", err)
		return
	}
	_ = cmd.Wait() // the exit code says it all
	os.Exit(cmd.ProcessState.ExitCode())
}

func current() string {
	name, _ := os.Readlink("/proc/self/ns/net")
	return name
}

// enter makes sure that this is the new namespace, so that no filter can land on the host's.
func enter(outer string) error {
	if addrs, err := net.InterfaceAddrs(); err != nil || len(addrs) > 0 || current() == outer {
		return fmt.Errorf("%s is set outside the tests' namespace; unset it", isolatedVariable)
	}
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("ip link set lo up: %w\n%s", err, out)
	}
	return nil
}
