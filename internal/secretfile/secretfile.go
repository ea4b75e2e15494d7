// Package secretfile reads a file that holds a token or a gossip key.
package secretfile

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/consul-join/consul-join/internal/textfile"
)

const (
	maxBytes = 64 << 10
	patience = 3 * time.Second // for a pipe's writer, or a dead mount
)

// File is read on every use, so that a rotated secret is picked up.
type File struct {
	Path string

	mu    sync.Mutex
	piped *string // what a pipe gave, since it can be read only once
}

// New names a file, without reading it.
func New(path string) *File { return &File{Path: path} }

// Read gives the file's text without the white space around it.
func (f *File) Read() (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.piped != nil {
		return *f.piped, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	file, err := textfile.Read(ctx, f.Path, maxBytes)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", fmt.Errorf("it is larger than %d KiB", maxBytes>>10)
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("it did not end within %s", patience)
	case err != nil:
		return "", err
	}
	text := strings.TrimSpace(file.Text)
	if !file.Regular {
		f.piped = &text
	}
	return text, nil
}

// Shown hides a "path" that is more likely the secret itself, given to the
// wrong flag: a UUID or a base64 key, where no such file exists.
func Shown(path string) string {
	uuid := len(path) == 36 && strings.Count(path, "-") == 4 && !strings.ContainsAny(path, `/\.`)
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(path))
	key := err == nil && len(decoded) >= 16 && strings.HasSuffix(path, "=")
	if _, missing := os.Lstat(path); missing != nil && (uuid || key) {
		return "(a name that looks like the secret itself)"
	}
	return path
}
