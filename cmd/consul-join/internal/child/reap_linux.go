package child

import (
	"os"
	"os/signal"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/consul-join/consul-join/internal/ownchild"
)

const (
	// unclaimedAfter is far longer than os/exec takes to collect a child that has ended.
	unclaimedAfter = time.Minute
	recheckEvery   = 20 * time.Millisecond
)

var reaping sync.Once

// ReapOrphans collects, from now on, the processes that PID 1 inherits. A child
// of this process must stay in its group, or be started through [ownchild.Start].
func ReapOrphans() {
	if os.Getpid() == 1 {
		reaping.Do(func() { go reap() })
	}
}

// reap looks at each zombie first, and leaves it to its owner if it may have one.
// Waiting for any child would take exit statuses that os/exec is waiting for.
func reap() {
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)

	var spared int
	var sparedAt time.Time
	for {
		var recheck <-chan time.Time
		pid := nextZombie()
		if pid != spared {
			spared, sparedAt = pid, time.Now()
		}
		if pid != 0 {
			if !ownchild.MayOwn(pid) && (!inOwnGroup(pid) || time.Since(sparedAt) > unclaimedAfter) {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
				continue
			}
			// It hides the zombies behind it, and no signal says when it has gone.
			recheck = time.After(recheckEvery)
		}
		select {
		case <-exits:
		case <-recheck:
		}
	}
}

// inOwnGroup is true for what a library runs, such as go-sockaddr's "ip route".
func inOwnGroup(pid int) bool {
	group, err := unix.Getpgid(pid)
	return err != nil || group == unix.Getpgrp()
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
