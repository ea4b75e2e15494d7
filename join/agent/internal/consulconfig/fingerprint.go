package consulconfig

import (
	"fmt"

	"github.com/consul-join/consul-join/internal/filestate"
)

// Fingerprint changes when a file that [Read] would read is added, removed, replaced or edited.
func Fingerprint(paths []Path) string {
	var names []string
	var problems []error
	for _, path := range paths {
		files, err := path.list()
		problems = append(problems, err)
		for _, f := range files {
			if f.given == nil {
				names = append(names, f.name)
			}
		}
	}
	return fmt.Sprint(filestate.Fingerprint(names...), problems)
}
