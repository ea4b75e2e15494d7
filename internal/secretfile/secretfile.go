// Package secretfile reads a file that holds a token or a gossip key.
package secretfile

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/consul-join/consul-join/internal/textfile"
)

const maxBytes = 64 << 10

// File is read on every use, so that a rotated secret is picked up.
type File struct {
	Path string

	mu    sync.Mutex
	piped *string // what a pipe gave, since it can be read only once
}

// New names a file, without reading it.
func New(path string) *File { return &File{Path: path} }

// Read gives the file's text without the white space around it.
func (f *File) Read(ctx context.Context) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.piped != nil {
		return *f.piped, nil
	}
	file, err := textfile.ReadUnlessStalled(ctx, f.Path, maxBytes)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", fmt.Errorf("it is larger than %d KiB", maxBytes>>10)
	case errors.Is(err, context.DeadlineExceeded):
		return "", errors.New("it did not end in time")
	case err != nil:
		return "", err
	}
	text := strings.TrimSpace(file.Text)
	if !file.Regular {
		text = recall(f.Path, file.Info, text)
		f.piped = &text
	}
	return text, nil
}

// drained has, by path, what each pipe gave. A command opens its files again when the agent restarts.
var drained sync.Map

type pipe struct {
	info fs.FileInfo
	text string
}

func recall(path string, info fs.FileInfo, text string) string {
	if earlier, _ := drained.Load(path); text == "" {
		if p, had := earlier.(pipe); had && os.SameFile(p.info, info) {
			return p.text
		}
	}
	drained.Store(path, pipe{info, text})
	return text
}

// Shown is a path as a message may have it.
func Shown(path string) string {
	if Misplaced(path) {
		return "(a name that looks like the secret itself)"
	}
	return path
}

// Misplaced reports whether a "path" is more likely the secret itself: a token,
// a key, a keyring or PEM text, where no such file exists.
func Misplaced(path string) bool {
	if !looksSecret(strings.TrimSpace(path)) {
		return false
	}
	_, missing := os.Lstat(path)
	if dir := filepath.Dir(path); missing != nil && len(dir) > 1 && !strings.ContainsAny(path, "=\n") {
		_, missing = os.Lstat(dir) // a file that is yet to be written
	}
	return missing != nil
}

// IsToken reports whether text has the shape of an ACL token: a UUID, and nothing else.
func IsToken(text string) bool {
	const shape = "00000000-0000-0000-0000-000000000000"
	return len(text) == len(shape) && shape == strings.Map(func(r rune) rune {
		if unicode.Is(unicode.ASCII_Hex_Digit, r) {
			return '0'
		}
		return r
	}, text)
}

func looksSecret(text string) bool {
	if strings.ContainsAny(text, "\r\n") || strings.Contains(text, "-----") {
		return true
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(` "'[]{},:\`, r) })
	return slices.ContainsFunc(words, func(word string) bool {
		_, value, _ := strings.Cut(word, "=")
		return isTokenOrKey(word) || isTokenOrKey(value)
	})
}

func isTokenOrKey(word string) bool {
	if len(word) == 36 && strings.Count(word, "-") == 4 && !strings.ContainsAny(word, `/\.`) {
		return true
	}
	// A path can be base64 by chance, but hardly with padding, or in such mixed case.
	decoded, err := base64.StdEncoding.DecodeString(word)
	capitals := len(word) - len(strings.Join(strings.FieldsFunc(word, unicode.IsUpper), ""))
	return err == nil && (len(decoded) >= 16 && strings.HasSuffix(word, "=") || len(decoded) == 24 && capitals >= 6)
}
