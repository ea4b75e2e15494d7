//go:build unix

package netfault

import (
	"errors"
	"net"
	"runtime"
	"syscall"
)

// shrinkQueue makes the listener's queue as short as it can be, and returns the
// most connections that it may still hold.
func shrinkQueue(listener *net.TCPListener) (capacity int, err error) {
	// The BSDs read a backlog of 0 as "the default", and round others up.
	backlog, capacity := 1, 8
	if runtime.GOOS == "linux" {
		backlog, capacity = 0, 1
	}
	raw, err := listener.SyscallConn()
	if err != nil {
		return 0, err
	}
	var listenErr error
	err = raw.Control(func(fd uintptr) { listenErr = syscall.Listen(int(fd), backlog) })
	return capacity, errors.Join(err, listenErr)
}
