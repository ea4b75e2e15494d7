package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/internal/ownchild"
)

// ExitError is the end of a program that failed.
type ExitError struct{ code int }

func (e *ExitError) Error() string { return fmt.Sprintf("it exited with code %d", e.code) }

// ExitCode is the program's, or 128 plus the signal that ended it.
func (e *ExitError) ExitCode() int { return e.code }

// Check gives the [*StartError] of a program that can't be found.
func Check(argv []string) error {
	_, err := find(argv)
	return err
}

// Run runs argv to its end. It shares this process's terminal, so that it can ask for a password. It gets
// SIGTERM if ctx ends or this process is killed. An error is a [*StartError] or an [*ExitError].
func Run(ctx context.Context, argv []string, stdout *os.File) error {
	const grace = 5 * time.Second
	path, err := find(argv)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, argv[1:]...) //nolint:gosec // the user named it
	cmd.Args, cmd.Err = argv, nil                      // find has judged a relative path
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, stdout, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, grace
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	stopWithParent(cmd.SysProcAttr)
	defer holdThread()()
	err = ownchild.Run(cmd)
	if cmd.Process == nil {
		return startFailed(argv[0], err)
	}
	if cmd.ProcessState != nil && !cmd.ProcessState.Success() {
		return &ExitError{exitCodeIn(cmd.ProcessState)}
	}
	return err
}
