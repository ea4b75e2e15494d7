package child

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/consul-join/consul-join/internal/secretfile"
)

// The codes that a shell gives.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

// StartError says why a program could not be started. It never holds the
// program's arguments, which may be secret.
type StartError struct {
	program  string
	problem  string
	cause    error
	exitCode int
}

func (e *StartError) Error() string { return fmt.Sprintf("can't start %q: %s", e.program, e.problem) }

func (e *StartError) Unwrap() error { return e.cause }

// ExitCode is 127 if the program was not found, and 126 if it could not be run.
func (e *StartError) ExitCode() int { return e.exitCode }

// find looks for the program as a shell does.
func find(argv []string) (path string, err error) {
	if len(argv) == 0 || argv[0] == "" {
		return "", &StartError{"", "name a program after --", exec.ErrNotFound, exitNotFound}
	}
	name := argv[0]
	path, err = exec.LookPath(name)
	switch {
	case err == nil, errors.Is(err, exec.ErrDot) && allowRelativePATH:
		return path, nil
	case holdsArguments(name):
		problem := "no such program; don't quote the program and its arguments as one word, " +
			"and set variables with env NAME=VALUE"
		return "", &StartError{firstWord(name) + "...", problem, exec.ErrNotFound, exitNotFound}
	case errors.Is(err, exec.ErrDot):
		return "", &StartError{name, `it is in the current directory; put .\ before its name`, err, exitNotFound}
	case errors.Is(err, exec.ErrNotFound):
		if path := fileOnPATH(name); path != "" {
			return "", &StartError{name, fmt.Sprintf("%q is not executable; check its mode", path), fs.ErrPermission, exitCannotRun}
		}
		return "", &StartError{name, "not found on PATH; install it, or give its full path", err, exitNotFound}
	case errors.Is(err, fs.ErrNotExist):
		return "", &StartError{name, "no such file; check the path", err, exitNotFound}
	}
	return "", startFailed(name, err)
}

// endsWord is true where a program's name would end in a command line.
func endsWord(r rune) bool { return unicode.IsSpace(r) || r == '=' || r == ',' }

// holdsArguments reports whether a name that is no file may be a whole command
// line, a flag or a variable's assignment, any of which can hold a secret.
func holdsArguments(name string) bool {
	_, err := os.Lstat(name)
	return err != nil && (strings.ContainsFunc(name, endsWord) || secretfile.Shown(name) != name)
}

// firstWord gives nothing where that word could be the secret, as a padded key is.
func firstWord(name string) string {
	const longestShown = 20 // shorter than any key or token
	end := strings.IndexFunc(name, endsWord)
	if end < 0 || end > longestShown {
		return ""
	}
	return name[:end+1]
}

func fileOnPATH(name string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

// startFailed explains an error for a program that exists.
func startFailed(name string, err error) *StartError {
	cause := err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	e := &StartError{name, cause.Error(), err, exitCannotRun}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.problem = "its interpreter or loader is missing; check its #! line, and that its lines don't end in CRLF"
		e.exitCode = exitNotFound
	case errors.Is(err, fs.ErrPermission):
		e.problem += "; check its mode, and that its file system is not mounted noexec"
	case errors.Is(err, syscall.ENOEXEC):
		e.problem = "not a program for this system; a script needs a #! line"
	case errors.Is(err, syscall.EISDIR):
		e.problem = "it is a directory; name the program in it"
	}
	return e
}

func exitCodeOf(err error) int {
	if e, ok := errors.AsType[*StartError](err); ok {
		return e.exitCode
	}
	return exitCannotRun
}
