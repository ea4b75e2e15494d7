package join

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxSecretBytes = 64 << 10
	pipeLimit      = 3 * time.Second
)

// secretFile holds a token or a gossip key. It is read on every use, so that
// a rotated secret is picked up.
type secretFile struct {
	path string

	mu    sync.Mutex
	piped *string // what a pipe gave, since it can be read only once
}

// read gives the file's text without a byte-order mark or white space around it.
func (f *secretFile) read() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.piped != nil {
		return *f.piped, nil
	}

	// O_NONBLOCK, or a named pipe without a writer would hang here.
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	_ = file.SetReadDeadline(time.Now().Add(pipeLimit)) // regular files have no deadlines
	raw, err := io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(raw) > maxSecretBytes {
		return "", fmt.Errorf("it is larger than %d KiB", maxSecretBytes>>10)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", errors.New("it is not text")
	}

	text := strings.TrimSpace(string(decoded))
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		f.piped = &text
	}
	return text, nil
}

// withoutPath drops the path from an error whose caller names it anyway.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// shownPath hides a "path" that is more likely the secret itself, given to
// the wrong flag: a UUID or a base64 key, where no such file exists.
func shownPath(path string) string {
	uuid := len(path) == 36 && strings.Count(path, "-") == 4 && !strings.ContainsAny(path, `/\.`)
	_, notKey := decodeKey(path)
	if _, missing := os.Lstat(path); missing != nil && (uuid || notKey == nil && strings.HasSuffix(path, "=")) {
		return "(a name that looks like the secret itself)"
	}
	return path
}
