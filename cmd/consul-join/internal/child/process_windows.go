package child

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/windows"
)

// Windows searches the current directory unasked, where anyone may have left a program.
const allowRelativePATH = false

var handledSignals = []os.Signal{syscall.SIGTERM, syscall.SIGINT}

// Become runs argv and returns its exit code, since Windows can't replace a
// process. An error is a [*StartError], and comes with its exit code.
func Become(argv []string) (exitCode int, err error) {
	path, err := find(argv)
	if err != nil {
		return exitCodeOf(err), err
	}
	// The console sends Ctrl-C to the program too, and the program decides.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, handledSignals...)
	defer signal.Stop(interrupts)
	cmd := command(path, argv)
	err = cmd.Run()
	if cmd.Process == nil {
		failure := startFailed(argv[0], err)
		return failure.exitCode, failure
	}
	return exitCodeIn(cmd.ProcessState), nil
}

// detached keeps the console's Ctrl-C from the child, so that it hears only what is forwarded.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// forward sends Ctrl-Break, the only event that can be aimed at one group.
// Consul takes it for an interrupt.
func forward(child *os.Process, _ os.Signal) {
	_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(child.Pid))
}

func kill(child *os.Process) { _ = child.Kill() }
