//go:build unix

package gossip

import (
	"math"
	"syscall"
)

// openFileLimit gives how many files and sockets this process may have open, or zero if that is not known.
func openFileLimit() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, math.MaxInt32))
}
