//go:build unix

package filestate

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// inodeState tells files apart when a tool has preserved their size and time.
func inodeState(name string) string {
	var stat unix.Stat_t
	if err := unix.Stat(name, &stat); err != nil {
		return ""
	}
	return fmt.Sprint(stat.Dev, stat.Ino, stat.Ctim.Nano())
}
