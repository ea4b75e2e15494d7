package child

import (
	"os/exec"
	"runtime"
	"syscall"
)

// startTied has the kernel kill the child when the starting thread ends, so
// that thread is reserved until release.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	runtime.LockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	return runtime.UnlockOSThread, nil
}
