package deploytest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// repo is the checkout, as seen from a test in deploy/NAME.
const repo = "../.."

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Need skips the test if err says that this machine lacks something.
func Need(t testing.TB, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	Must(t, err)
}

// Tool is the path of a program on PATH, or in a directory that only root's PATH has.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{"", "/usr/sbin", "/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	Need(t, fmt.Errorf("%s is not installed", name))
	return ""
}

// Run runs a tool, which must succeed, and returns its standard output.
func Run(t testing.TB, tool string, args ...string) string {
	t.Helper()
	out, err := output(exec.Command(Tool(t, tool), args...))
	Must(t, err)
	return out
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), nil
}

// Result is what a finished program left behind.
type Result struct {
	Code   int
	Output string // both streams
}

// Exec runs a command that may exit with any code.
func Exec(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Must(t, err)
	}
	return Result{cmd.ProcessState.ExitCode(), string(out)}
}

// Want stops the test unless the program exited with code and printed each text.
func (r Result) Want(t testing.TB, code int, texts ...string) {
	t.Helper()
	if r.Code != code {
		t.Fatalf("exit code %d, want %d:\n%s", r.Code, code, r.Output)
	}
	for _, text := range texts {
		if !strings.Contains(r.Output, text) {
			t.Fatalf("no %q in:\n%s", text, r.Output)
		}
	}
}

// DebianFile is the path of the file that matches pattern in a Debian package.
// The package is unpacked in the checkout's .cache and never installed, so it
// starts no service and builds no initramfs. Only the first use downloads it.
func DebianFile(t testing.TB, pkg, pattern string) string {
	t.Helper()
	dir, err := filepath.Abs(filepath.Join(repo, ".cache", "debian", pkg))
	Must(t, err)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		Need(t, unpack(pkg, dir))
	}
	matches, err := fs.Glob(os.DirFS(dir), pattern)
	if err != nil || len(matches) != 1 {
		t.Fatalf("%s in %s matches %q (%v), want one file", pattern, dir, matches, err)
	}
	return filepath.Join(dir, matches[0])
}

func unpack(pkg, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	cmd := exec.Command("sh", "-ec", `apt-get download -qq "$1"; dpkg-deb -x ./*.deb files`, "sh", pkg)
	cmd.Dir = work
	if _, err := output(cmd); err != nil {
		return fmt.Errorf("can't fetch Debian's %s (has apt-get update been run?): %w", pkg, err)
	}
	if err := os.Rename(filepath.Join(work, "files"), dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // another test was quicker
}

// BuildStatic has clitest.Binary build consul-join as it is shipped.
func BuildStatic() error {
	return errors.Join(os.Setenv("CGO_ENABLED", "0"), os.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -trimpath"))
}
