//go:build unix

package child

import (
	"os"
	"syscall"
)

// A relative entry in PATH is the user's own choice, and a shell follows it.
const allowRelativePATH = true

var handledSignals = []os.Signal{
	syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH,
	syscall.SIGTSTP, syscall.SIGCONT,
}

// Become replaces this process with argv, leaving arguments and environment as
// they are. It returns only on failure, with a [*StartError] and its exit code.
func Become(argv []string) (exitCode int, err error) {
	path, err := find(argv)
	if err == nil {
		err = startFailed(argv[0], syscall.Exec(path, argv, os.Environ()))
	}
	return exitCodeOf(err), err
}

// detached gives the child a session of its own. A terminal's Ctrl-C, or a
// signal to this process's group, then reaches it once: when it is forwarded.
func detached() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	stopWithParent(attr)
	return attr
}

// forward ignores errors: a child that has gone is about to be waited for.
func forward(child *os.Process, sig os.Signal) {
	switch sig {
	case syscall.SIGTSTP:
		// The kernel drops SIGTSTP in a session without a shell. PID 1 can't
		// be suspended, so its child must not be either.
		if self := os.Getpid(); self != 1 {
			_ = child.Signal(syscall.SIGSTOP)
			_ = syscall.Kill(self, syscall.SIGSTOP)
		}
	default:
		_ = child.Signal(sig)
	}
}

// kill ends the child's whole group, since the agent may be under a wrapper script.
func kill(child *os.Process) {
	_ = syscall.Kill(-child.Pid, syscall.SIGKILL)
}
