// Package filestate tells whether files have changed, without opening them.
package filestate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

// Fingerprint changes when one of the files, or a file in one of the directories, is added, removed, replaced or
// edited. Take it before the files are read, so that a change between the two is seen the next time.
func Fingerprint(names ...string) string {
	sum := sha256.New()
	for _, name := range names {
		entries, err := os.ReadDir(name)
		if err != nil {
			_, _ = fmt.Fprintln(sum, describe(name))
		}
		for _, entry := range entries {
			_, _ = fmt.Fprintln(sum, describe(filepath.Join(name, entry.Name())))
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func describe(name string) string {
	info, err := os.Stat(name)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%q %d %v %d %s", name, info.Size(), info.Mode(), info.ModTime().UnixNano(), inodeState(name))
}

// Same reports whether two names lead to one file.
func Same(one, other string) bool {
	a, errA := os.Stat(one)
	b, errB := os.Stat(other)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
