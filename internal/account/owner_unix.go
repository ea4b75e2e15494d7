//go:build unix

package account

import (
	"io/fs"
	"os"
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

// Attributes starts a child of root's as this user, and away from root's terminal.
func (a Account) Attributes() *syscall.SysProcAttr {
	//nolint:gosec // an id has 32 bits
	credential := &syscall.Credential{Uid: uint32(a.UID), Gid: uint32(a.GID), Groups: a.Groups}
	return &syscall.SysProcAttr{Credential: credential, Setsid: true}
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

// CopyOwner gives a file the user and the group of another.
func CopyOwner(to *os.File, from fs.FileInfo) error {
	stat, known := from.Sys().(*syscall.Stat_t)
	if !known {
		return nil
	}
	return to.Chown(int(stat.Uid), int(stat.Gid))
}
