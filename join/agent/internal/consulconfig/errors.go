package consulconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/consul-join/consul-join/internal/secretfile"
)

const notUTF8 = "this is not UTF-8 text; save the file as UTF-8"

// place is a line in a file. A line of 0 stands for the whole file.
type place struct {
	file string
	line int
}

// errorf must never be given text from the file: any of it may be a secret.
func (p place) errorf(format string, args ...any) error {
	where := printable(p.file)
	if p.line > 0 {
		where += ":" + strconv.Itoa(p.line)
	}
	return fmt.Errorf("%s: %w", where, fmt.Errorf(format, args...))
}

// accessError explains why name can't be read. ifMissing is the fix when it does not exist.
func accessError(name string, err error, ifMissing string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	fix := ifMissing
	if errors.Is(err, fs.ErrPermission) {
		fix = "run as root or as Consul's user, or give this user read access"
	}
	return place{file: name}.errorf("%w; %s", err, fix)
}

// printable quotes a file name that could break a line or drive a terminal, and hides one that is a secret.
func printable(name string) string {
	name = secretfile.Shown(name)
	if name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
