package child

import (
	"os"
	"os/signal"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// unclaimedAfter is longer than any program of this process's own may run.
	unclaimedAfter = time.Minute
	recheckEvery   = 20 * time.Millisecond
)

// reapOrphans collects the processes that PID 1 inherits, until done closes.
//
// Waiting for any child would take exit statuses that os/exec is waiting for.
// So each zombie is looked at first, and left to its owner if it may have one.
func reapOrphans(agent int, done <-chan struct{}) {
	if os.Getpid() != 1 {
		return
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	defer signal.Stop(exits)

	var spared int
	var sparedAt time.Time
	for {
		var recheck <-chan time.Time
		pid := nextZombie()
		if pid != spared {
			spared, sparedAt = pid, time.Now()
		}
		if pid != 0 {
			if pid != agent && (isOrphan(pid) || time.Since(sparedAt) > unclaimedAfter) {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
				continue
			}
			// It hides the zombies behind it, and no signal says when it has gone.
			recheck = time.After(recheckEvery)
		}
		select {
		case <-done:
			return
		case <-exits:
		case <-recheck:
		}
	}
}

// isOrphan reports whether pid can't have been started by this process, whose
// children share its session and either share its group or lead their own.
func isOrphan(pid int) bool {
	session, err := unix.Getsid(pid)
	if err != nil {
		return false
	}
	group, err := unix.Getpgid(pid)
	if err != nil {
		return false
	}
	ownSession, _ := unix.Getsid(0)
	return session != ownSession || (group != pid && group != unix.Getpgrp())
}

// childInfo is the start of a siginfo_t for SIGCHLD, whose pid unix.Siginfo hides.
type childInfo struct {
	_   [3]int32
	_   [0]uintptr // the union that follows is aligned as a pointer
	pid int32
}

// nextZombie returns a child that has ended, without collecting it, or 0.
func nextZombie() int {
	var buffer struct {
		_    [0]uintptr
		info unix.Siginfo
	}
	if err := unix.Waitid(unix.P_ALL, 0, &buffer.info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); err != nil {
		return 0
	}
	return int((*childInfo)(unsafe.Pointer(&buffer)).pid)
}
