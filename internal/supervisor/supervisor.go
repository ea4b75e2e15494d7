// Package supervisor finds the consul-join that is a container's first process.
package supervisor

import (
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// CommandLine gives nothing if the first process is another program, or another user's.
func CommandLine() []string {
	first, err := procfs.NewProc(1)
	if err != nil || os.Getpid() == 1 {
		return nil
	}
	argv, _ := first.CmdLine()
	if !slices.ContainsFunc(argv, func(word string) bool { return strings.Contains(word, "consul-join") }) {
		return nil
	}
	status, err := first.NewStatus()
	uid := int(status.UIDs[0]) //nolint:gosec // an id has 32 bits
	if err != nil || uid != 0 && uid != os.Geteuid() {
		return nil
	}
	return argv
}
