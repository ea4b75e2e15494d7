package consulconfig

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 16 << 20

type file struct {
	name   string // as the user knows it
	target string // with symbolic links resolved; Consul goes by this extension
}

func (f file) isConfig() bool {
	ext := filepath.Ext(f.target)
	return ext == ".hcl" || ext == ".json"
}

// list returns path if it is a file, or else the files in it that are wanted, in Consul's order.
func list(path Path, wanted func(file) bool) ([]file, error) {
	fix := "check --config-file"
	if path.Dir {
		fix = "check --config-dir"
	}
	info, err := os.Stat(path.Name)
	if err != nil {
		return nil, accessError(path.Name, err, fix)
	}
	if !info.IsDir() {
		return []file{{name: path.Name, target: path.Name}}, nil
	}
	entries, err := os.ReadDir(path.Name)
	if err != nil {
		return nil, accessError(path.Name, err, fix)
	}
	var files []file
	for _, entry := range entries {
		name := filepath.Join(path.Name, entry.Name())
		f := file{name: name, target: name}
		if entry.Type()&os.ModeSymlink != 0 {
			f.target = linkTarget(name)
		}
		if !wanted(f) {
			continue
		}
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			continue
		}
		files = append(files, f)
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

func (f file) load() (settings, error) {
	data, err := f.read()
	if err != nil {
		return settings{}, err
	}
	text, err := decodeText(data)
	if err != nil {
		return settings{}, place{file: f.name}.errorf(notUTF8)
	}
	var found []assignment
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
	case filepath.Ext(f.target) == ".json":
		found, err = parseJSON(f.name, text)
	case start[0] == '{':
		// HCL takes JSON too, and forgives its trailing commas.
		found, err = parseJSON(f.name, blankTrailingCommas(text))
	default:
		found, err = parseHCL(f.name, text)
	}
	if err != nil {
		return settings{}, err
	}
	return settingsOf(found)
}

func (f file) read() ([]byte, error) {
	const fix = "restore the file, or remove the link to it"
	whole := place{file: f.name}
	tooLarge := whole.errorf("larger than 16 MiB, the limit for a config file; split it into several")

	// Opening a pipe or a device can block, or have an effect of its own.
	info, err := os.Stat(f.name)
	switch {
	case err != nil:
		return nil, accessError(f.name, err, fix)
	case !info.Mode().IsRegular():
		return nil, whole.errorf("a pipe, socket or device, which can't be read twice; put the configuration in a regular file")
	case info.Size() > maxFileSize:
		return nil, tooLarge
	}
	r, err := os.OpenFile(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, accessError(f.name, err, fix)
	}
	defer func() { _ = r.Close() }()
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return nil, accessError(f.name, err, fix)
	}
	if len(data) > maxFileSize {
		return nil, tooLarge
	}
	return data, nil
}

// decodeText returns UTF-8 with LF line ends and no byte-order mark.
func decodeText(data []byte) ([]byte, error) {
	// A config file starts with ASCII, so a zero byte gives away unmarked UTF-16.
	var unmarked transform.Transformer = transform.Nop
	switch {
	case len(data) < 2:
	case data[0] != 0 && data[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case data[0] == 0 && data[1] != 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked), data)
	if err != nil {
		return nil, err
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), nil
}
