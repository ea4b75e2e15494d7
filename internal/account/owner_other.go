//go:build !unix

package account

import (
	"io/fs"
	"os"
)

// Owner gives a file's user, where the system has such numbers.
func Owner(fs.FileInfo) (uid int, known bool) { return 0, false }

// Author gives root, since there is no other user to become.
func Author(fs.FileInfo) int { return 0 }

// CopyOwner does nothing, since a new file takes its directory's rights.
func CopyOwner(*os.File, fs.FileInfo) error { return nil }
