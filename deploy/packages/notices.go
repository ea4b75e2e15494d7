package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesPreface = `No licence has been chosen for %s itself yet.

It is built with the Go modules below, unmodified, each under its own terms.
Their source is available by "go mod download MODULE@VERSION".
`

var noticeName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([._-].*)?$`)

// module and goPackage are as `go list -json` prints them.
type module struct {
	Path, Version, Dir string
	Replace            *module
}

type goPackage struct {
	Dir    string
	Module *module
}

// notices gathers the licence files of exactly what is linked for the system.
func (r *release) notices(s system) ([]byte, error) {
	listing, err := command{args: []string{"go", "list", "-deps", "-json=Dir,Module", "."}, env: s.env(), dir: r.sourceDir()}.output()
	if err != nil {
		return nil, err
	}
	packageDirs := map[module][]string{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module != nil && p.Module.Replace != nil {
			p.Module = p.Module.Replace
		}
		if p.Module != nil && p.Module.Version != "" { // not Go's own, nor ours
			packageDirs[*p.Module] = append(packageDirs[*p.Module], p.Dir)
		}
	}

	text, err := appendGoNotice(fmt.Appendf(nil, noticesPreface, r.name), r.sourceDir())
	if err != nil {
		return nil, err
	}
	for _, m := range slices.SortedFunc(maps.Keys(packageDirs), func(a, b module) int { return strings.Compare(a.Path, b.Path) }) {
		text, err = appendNotices(text, m.Path+"@"+m.Version, m.Dir, packageDirs[m])
		if err != nil {
			return nil, err
		}
	}
	return text, nil
}

func appendGoNotice(text []byte, dir string) ([]byte, error) {
	out, err := command{args: []string{"go", "env", "GOVERSION", "GOROOT"}, dir: dir}.output()
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	if _, err := os.Stat(filepath.Join(root, "LICENSE")); err != nil {
		// Some distributions move that file. This one has the same text.
		root = filepath.Join(root, "src", "vendor", "golang.org", "x", "net")
	}
	return appendNotices(text, "The Go standard library, "+version, root, nil)
}

// appendNotices looks in root and on the way down to each package, since part
// of a module can have terms of its own.
func appendNotices(text []byte, title, root string, packageDirs []string) ([]byte, error) {
	dirs := map[string]bool{root: true}
	for _, dir := range packageDirs {
		for ; len(dir) > len(root); dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	before := len(text)
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n======== %s: %s\n\n%s\n", title, filepath.ToSlash(path[len(root)+1:]), bytes.TrimRight(content, "\r\n"))
		}
	}
	if len(text) == before {
		return nil, fmt.Errorf("%s has no licence file in %s: find out its terms before shipping it", title, root)
	}
	return text, nil
}
