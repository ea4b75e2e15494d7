//go:build !unix

package filestate

import "path/filepath"

// inodeState has no inode to go by here, but can still see a link being swapped.
func inodeState(name string) string {
	target, _ := filepath.EvalSymlinks(name)
	return target
}
