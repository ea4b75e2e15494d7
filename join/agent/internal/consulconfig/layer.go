package consulconfig

import (
	"os"
	"slices"

	"github.com/consul-join/consul-join/internal/filestate"
)

// IsFile is false for a Path that stands for flags.
func (p Path) IsFile() bool { return p.given == nil }

// Empty reports whether there is nothing to read. What is closed to this user may hold something.
func (p Path) Empty() bool {
	if _, err := os.Stat(p.Name); os.IsNotExist(err) {
		return true
	}
	files, err := p.list()
	return err == nil && len(files) == 0
}

func (p Path) same(other Path) bool {
	return p.IsFile() && other.IsFile() && filestate.Same(p.Name, other.Name)
}

// Includes reports whether an agent's own paths have all the named ones.
func Includes(own, named []Path) bool {
	return !slices.ContainsFunc(named, func(p Path) bool { return !slices.ContainsFunc(own, p.same) })
}

// Layer puts the paths that the user named over an agent's own. One that is in
// both keeps its place in the agent's order, so that the agent's flags still override it.
func Layer(own, named []Path) []Path {
	paths := slices.Clone(own)
	for i, p := range own {
		paths[i].found = !slices.ContainsFunc(named, p.same)
	}
	for _, p := range named {
		p.beats = true
		if !slices.ContainsFunc(own, p.same) {
			paths = append(paths, p)
		}
	}
	return paths
}
