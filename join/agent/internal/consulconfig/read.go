// Package consulconfig parses Consul's configuration files and the agent's
// flags, and merges them as Consul does.
package consulconfig

import (
	"cmp"
	"context"
	"slices"
)

// Path is a file or a directory of configuration. [CommandLine] also makes ones that stand for the agent's flags.
type Path struct {
	Name string

	given   *given // in place of a file
	local   *given // the local.json that the image's entrypoint will write in this directory
	anyName bool   // -config-format makes every file count
	workDir string // the agent's, where it is known
	found   bool   // nobody named it, so what can't be read is passed over
	beats   bool   // named beside what was found, so its lists replace those
}

// Depth says how much of the files is kept.
type Depth int

// The depths.
const (
	SettingsOnly Depth = iota
	WithContents       // fills in [Contents] too
)

// Read parses each file once, in order. An error is one line that names the
// file and the fix, and never quotes the file's text.
func Read(ctx context.Context, paths []Path, depth Depth) (*Settings, error) {
	merged, named := newSettings(), newSettings()
	for _, path := range paths {
		layer := merged
		if path.beats {
			layer = named
		}
		merged.WorkDir = cmp.Or(path.workDir, merged.WorkDir)
		problems := layer.add(ctx, path, depth)
		if len(problems) > 0 && !path.found {
			return nil, problems[0]
		}
		merged.Unread = append(merged.Unread, problems...)
	}
	for k := range named.lists {
		delete(merged.lists, k)
	}
	if named.Written != nil {
		merged.Written = nil
	}
	merged.merge(named)
	slices.SortStableFunc(merged.Definitions, func(a, b Definition) int { return cmp.Compare(a.ID, b.ID) })
	return merged, nil
}

// add merges the files of a path into s, and says why it left any out.
func (s *Settings) add(ctx context.Context, path Path, depth Depth) (problems []error) {
	files, err := path.list()
	if err != nil {
		return []error{err}
	}
	for _, f := range files {
		own, err := f.load(ctx, depth)
		switch {
		case err == nil:
			s.merge(own)
		case path.found:
			problems = append(problems, err)
		default:
			return []error{err}
		}
	}
	return problems
}
