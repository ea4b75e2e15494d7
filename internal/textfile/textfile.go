// Package textfile reads the small text files that people write: lists of
// targets, configuration and secrets.
package textfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/consul-join/consul-join/internal/uninterruptible"
)

// The errors of Read that callers put in their own words.
var (
	ErrTooLarge  = errors.New("is too large")
	ErrDirectory = errors.New("is a directory")
)

// File is what a file held.
type File struct {
	Text    string // as Decode gives it
	Regular bool   // false for a pipe or a device, which can't be read again
}

// Read reads a file of at most limit bytes. It waits for a pipe's writer to
// finish, or for a dead mount, only until ctx ends, and then returns ctx's
// error. No error holds the file's name or text: either may be a secret.
func Read(ctx context.Context, name string, limit int) (File, error) {
	return uninterruptible.Do(ctx, fmt.Sprint("file ", limit, " ", name), func() (File, error) {
		file, err := read(ctx, name, limit)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return file, err
	})
}

func read(ctx context.Context, name string, limit int) (File, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return File{}, err
	case info.IsDir():
		return File{}, ErrDirectory
	case !info.Mode().IsRegular():
		defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	switch {
	case errors.Is(err, fs.ErrClosed):
		return File{}, ctx.Err()
	case err != nil:
		return File{}, err
	case len(data) > limit:
		return File{}, ErrTooLarge
	}
	return File{Text: Decode(data), Regular: info.Mode().IsRegular()}, nil
}

// Decode turns UTF-8, or UTF-16 as Windows writes it, into text without a
// byte-order mark. Other bytes are left for the caller's parser to refuse.
func Decode(data []byte) string {
	// These files start with an ASCII character, half of which is a zero byte in UTF-16.
	var unmarked transform.Transformer = transform.Nop
	switch {
	case len(data) < 2 || (data[0] == 0) == (data[1] == 0):
	case data[0] == 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	default:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked), data) // these decoders give U+FFFD, not errors
	return string(text)
}
