package consulconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/internal/account"
	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/internal/uninterruptible"
)

const (
	maxFileSize = 16 << 20
	// maxHCLSize holds thousands of service definitions. The parser can take a hundred times as much memory.
	maxHCLSize = 1 << 20
)

type file struct {
	name   string // as the user knows it
	target string // with symbolic links resolved; Consul goes by this extension
	given  *given // in place of the file's text
}

func (p Path) counts(f file) bool { return p.anyName || f.isConfig() }

func (f file) isConfig() bool {
	ext := filepath.Ext(f.target)
	return ext == ".hcl" || ext == ".json"
}

// list returns the path if it is a file, or else the files in it that count, in Consul's order.
func (p Path) list() ([]file, error) {
	if p.given != nil {
		return []file{{name: p.Name, given: p.given}}, nil
	}
	const fix = "check the path"
	info, err := os.Stat(p.Name)
	if err != nil {
		return nil, accessError(p.Name, err, fix)
	}
	if !info.IsDir() {
		return []file{{name: p.Name, target: p.Name}}, nil
	}
	entries, err := os.ReadDir(p.Name)
	if err != nil {
		return nil, accessError(p.Name, err, fix)
	}
	var files []file
	for _, entry := range entries {
		name := filepath.Join(p.Name, entry.Name())
		f := file{name: name, target: name}
		if entry.Type()&os.ModeSymlink != 0 {
			f.target = linkTarget(name)
		}
		if !p.counts(f) {
			continue
		}
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			continue
		}
		files = append(files, f)
	}
	if p.local != nil {
		name := filepath.Join(p.Name, "local.json")
		files = append(slices.DeleteFunc(files, func(f file) bool { return f.name == name }), file{name, name, p.local})
		slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	}
	return files, nil
}

// linkTarget gives a broken link's own text, so that an editor's lock file is
// passed over while a link to a lost config file is reported.
func linkTarget(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	if target, err := os.Readlink(name); err == nil {
		return target
	}
	return name
}

func (f file) load(ctx context.Context, depth Depth) (*Settings, error) {
	text, info, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	// Neither parser can be stopped.
	parse := func() (*Settings, error) { return f.parse(text, depth) }
	s, err := uninterruptible.Do(ctx, fmt.Sprintf("parse %p", &text), parse)
	if ctx.Err() != nil {
		return nil, f.tooSlow(ctx)
	}
	if err == nil && info != nil {
		// Whoever made a link chose the file.
		if link, err := os.Lstat(f.name); err == nil && account.Author(info) == 0 {
			info = link
		}
		s.Files, s.Authors[f.name] = []string{f.name}, account.Author(info)
	}
	return s, err
}

func (f file) tooSlow(ctx context.Context) error {
	return place{file: f.name}.errorf("not read in time (%w); make the files smaller, or allow more time",
		context.Cause(ctx))
}

func (f file) parse(text []byte, depth Depth) (s *Settings, err error) {
	var found []assignment
	var whole tree
	start := bytes.TrimSpace(text)
	switch {
	case f.given != nil && f.given.settings != nil:
		found = f.given.settings
	case isJoinFile(text):
		s = newSettings()
		s.JoinFile, s.Written = f.name, writtenIn(text)
		return s, nil
	case len(start) == 0:
	case filepath.Ext(f.target) == ".json":
		found, whole, err = parseJSON(f.name, text, depth)
	case start[0] == '{':
		// HCL takes JSON too, and forgives its trailing commas.
		found, whole, err = parseJSON(f.name, blankTrailingCommas(text), depth)
	case len(start) > maxHCLSize:
		err = place{file: f.name}.errorf("larger than 1 MiB, the limit for an HCL file; split it into several")
	default:
		found, whole, err = parseHCL(f.name, text, depth)
	}
	if err != nil {
		return nil, err
	}
	s, err = settingsOf(found)
	if err != nil {
		return nil, err
	}
	s.Contents = contentsOf(f.name, whole)
	return s, nil
}

// ReadFile returns the text of a file that the configuration names, with LF line ends.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	text, _, err := file{name: name}.read(ctx)
	return text, err
}

func (f file) read(ctx context.Context) ([]byte, os.FileInfo, error) {
	if f.given != nil {
		return []byte(f.given.text), nil, nil
	}
	whole := place{file: f.name}
	// Opening a pipe or a device can have an effect of its own.
	if info, err := os.Stat(f.name); err == nil && !info.Mode().IsRegular() {
		return nil, nil, whole.errorf(
			"a pipe, socket or device, which can't be read twice; put the configuration in a regular file")
	}
	content, err := textfile.Read(ctx, f.name, maxFileSize)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return nil, nil, whole.errorf("larger than 16 MiB, the limit for a config file; split it into several")
	case ctx.Err() != nil:
		return nil, nil, f.tooSlow(ctx)
	case err != nil:
		return nil, nil, accessError(f.name, err, "restore the file, or remove the link to it")
	}
	return []byte(strings.ReplaceAll(strings.ReplaceAll(content.Text, "\r\n", "\n"), "\r", "\n")), content.Info, nil
}
