//go:build unix && !linux

package child

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

// startTied leaves a shell reading a pipe that only this process holds. When
// the pipe closes without a line, the shell kills the child.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", `read -r _ || kill -9 "$0"`, strconv.Itoa(cmd.Process.Pid))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() {
		_, _ = pipe.Write([]byte("\n"))
		_ = guard.Wait()
	}, nil
}
