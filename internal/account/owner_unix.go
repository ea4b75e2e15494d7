//go:build unix

package account

import (
	"io/fs"
	"syscall"
)

// Owner gives a file's user, where the system has such numbers.
func Owner(info fs.FileInfo) (uid int, known bool) {
	stat, known := info.Sys().(*syscall.Stat_t)
	if !known {
		return 0, false
	}
	return int(stat.Uid), true
}

// Author gives the user who decides what a file holds: its owner, or [Anyone].
func Author(info fs.FileInfo) int {
	stat, known := info.Sys().(*syscall.Stat_t)
	const byGroup, byOthers = 0o020, 0o002
	switch mode := info.Mode(); {
	case !known:
		return Anyone
	case mode.IsRegular() && (mode&byOthers != 0 || mode&byGroup != 0 && stat.Uid == 0 && stat.Gid != 0):
		return Anyone
	}
	return int(stat.Uid)
}
