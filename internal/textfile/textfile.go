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
	"slices"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/consul-join/consul-join/internal/uninterruptible"
)

// Patience is how long to wait for a pipe's writer, or for a dead mount.
const Patience = 3 * time.Second

const pieceBytes = 64 << 10

// The errors of Read that callers put in their own words.
var (
	ErrTooLarge  = errors.New("is too large")
	ErrDirectory = errors.New("is a directory")
)

// File is what a file held.
type File struct {
	Text    string // as Decode gives it
	Regular bool   // false for a pipe or a device, which can't be read again
	// Info is of the very file that was read, whatever its name has led to since.
	Info fs.FileInfo
}

// Read reads a file of at most limit bytes. It waits for a pipe's writer to
// finish, or for a dead mount, only until ctx ends, and then returns ctx's
// error. No error holds the file's name or text: either may be a secret.
func Read(ctx context.Context, name string, limit int) (File, error) {
	return read(ctx, name, limit, func() {})
}

// ReadUnlessStalled is [Read], and also returns [context.DeadlineExceeded] when
// the file neither ends nor gives another piece within [Patience]. A limit on
// the whole read would blame the file for a busy host.
func ReadUnlessStalled(ctx context.Context, name string, limit int) (File, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(Patience, func() { cancel(context.DeadlineExceeded) })
	defer stall.Stop()
	file, err := read(ctx, name, limit, func() { stall.Reset(Patience) })
	if err != nil && errors.Is(err, ctx.Err()) {
		err = context.Cause(ctx)
	}
	return file, err
}

// content is a file's bytes, in pieces, so that none is copied only to be refused.
type content struct {
	pieces [][]byte
	info   fs.FileInfo
}

func read(ctx context.Context, name string, limit int, gotPiece func()) (File, error) {
	got, err := uninterruptible.Do(ctx, fmt.Sprint("file ", limit, " ", name), func() (content, error) {
		return readPieces(ctx, name, limit, gotPiece)
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return File{}, err
	}
	return File{Text: Decode(slices.Concat(got.pieces...)), Regular: got.info.Mode().IsRegular(), Info: got.info}, nil
}

func readPieces(ctx context.Context, name string, limit int, gotPiece func()) (content, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return content{}, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return content{}, err
	case info.IsDir():
		return content{}, ErrDirectory
	case !info.Mode().IsRegular():
		defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	}
	got := content{info: info}
	size := int(min(info.Size()+1, pieceBytes)) // enough to see the end of a small file
	for left := limit + 1; left > 0; left, size = left-size, pieceBytes {
		piece := make([]byte, min(left, size))
		n, err := io.ReadFull(f, piece)
		got.pieces = append(got.pieces, piece[:n])
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return got, nil
		case errors.Is(err, fs.ErrClosed):
			return content{}, context.Cause(ctx)
		case err != nil:
			return content{}, err
		}
		gotPiece()
	}
	return content{}, ErrTooLarge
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
