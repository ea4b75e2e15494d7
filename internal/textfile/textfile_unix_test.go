//go:build unix

package textfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "a": "a", "aü": "aü", "a\xfc": "a\xfc", "\xef\xbb\xbfaü": "aü",
		"\xff\xfea\x00\xfc\x00": "aü", "\xfe\xff\x00a\x00\xfc": "aü", "a\x00\xfc\x00": "aü", "\x00a\x00\xfc": "aü",
		"a\x00b": "a\ufffd", "a\x00\x00\xd8": "a\ufffd",
	} {
		if got := Decode([]byte(data)); got != want {
			t.Errorf("%q gives %q, want %q", data, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	name := filepath.Join(dir, "four")
	if err := os.WriteFile(name, []byte("a\x00b\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(t.Context(), name, 4); err != nil || got.Text != "ab" || !got.Regular {
		t.Errorf("at the limit: %+v, %v", got, err)
	}
	for name, want := range map[string]error{name: ErrTooLarge, "/dev/zero": ErrTooLarge, dir: ErrDirectory, name + "x": fs.ErrNotExist} {
		if _, err := Read(t.Context(), name, 3); !errors.Is(err, want) || strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestSizesAroundAPiece(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	for _, size := range []int{1, pieceBytes - 1, pieceBytes, pieceBytes + 1, 2 * pieceBytes} {
		text := strings.Repeat("abcdefg", size)[:size]
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(t.Context(), name, size); err != nil || got.Text != text {
			t.Errorf("%d bytes, at the limit: got %d and %v", size, len(got.Text), err)
		}
		if _, err := Read(t.Context(), name, size-1); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d bytes, one over the limit: got %v", size, err)
		}
	}
}

func TestPipes(t *testing.T) {
	pipe := func() (string, *os.File) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = r.Close(), w.Close() })
		_, _ = w.WriteString("text")
		return fmt.Sprint("/dev/fd/", r.Fd()), w
	}
	finished, writer := pipe()
	_ = writer.Close()
	if got, err := Read(t.Context(), finished, 10); err != nil || got.Text != "text" || got.Regular {
		t.Errorf("a finished pipe: %+v, %v", got, err)
	}
	stalled, _ := pipe()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Read(ctx, stalled, 10); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a stalled pipe: %v", err)
	}
}
