//go:build !unix

package child

import (
	"errors"
	"os/exec"
)

// startTied cannot tie the child here: it ends only when it is killed.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	return func() {}, cmd.Start()
}

// Freeze needs a Unix system.
func (*Process) Freeze() error { return errors.ErrUnsupported }

// Thaw needs a Unix system.
func (*Process) Thaw() error { return errors.ErrUnsupported }
