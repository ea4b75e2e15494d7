package consulconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
)

// Fingerprint changes when a file under paths is added, removed, replaced or
// edited. It opens no file. Take it before Load, so that a change made between
// the two is seen the next time.
//
// In a directory that is not marked Dir every file counts, whatever its
// extension, so that a directory of certificates can be watched too.
func Fingerprint(paths []Path) string {
	var state []byte
	for _, path := range paths {
		files, err := list(path, func(f file) bool { return !path.Dir || path.counts(f) })
		state = fmt.Appendf(state, "%q %v\n", path.Name, err)
		for _, f := range files {
			state = fmt.Appendf(state, "%q %q ", f.name, f.target)
			if info, err := os.Stat(f.name); err == nil && f.given == nil {
				state = fmt.Appendln(state, info.Size(), info.Mode(), info.ModTime().UnixNano(), inodeState(f.name))
			}
		}
	}
	sum := sha256.Sum256(state)
	return hex.EncodeToString(sum[:])
}
