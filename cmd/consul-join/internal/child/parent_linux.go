package child

import (
	"runtime"
	"syscall"
)

// stopWithParent keeps the agent from running on unwatched if this process is killed.
func stopWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

// holdThread keeps the thread that starts the child alive, because to Linux
// that thread is the parent.
func holdThread() (release func()) {
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
