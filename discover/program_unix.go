//go:build unix

package discover

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/consul-join/consul-join/internal/account"
)

func startOwnGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

// dropRights leaves cmd no more rights than the author of its target has.
func dropRights(cmd *exec.Cmd, t Target) error {
	switch self := os.Geteuid(); {
	case t.author == 0 || t.author == self:
		return nil
	case t.author == account.Anyone:
		return &ParseError{Text: t.text, Problem: "it was not run, since other users may change the agent's retry_join",
			Hint: "run chmod go-w on the Consul configuration file that has this exec= in its retry_join, " +
				"or give the target as an argument"}
	case self != 0:
		return &ParseError{Text: t.text, Problem: "it was not run, since it was named by " + account.Name(t.author),
			Hint: "run as that user or as root, or give the target as an argument"}
	}
	user, err := account.Lookup(strconv.Itoa(t.author))
	if err != nil {
		return err
	}
	// Root's terminal, directory and variables are among root's rights.
	cmd.SysProcAttr, cmd.Dir = user.Attributes(), "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + user.Home, "USER=" + user.Name, "LOGNAME=" + user.Name}
	return nil
}

func killGroup(leader *os.Process) error {
	err := syscall.Kill(-leader.Pid, syscall.SIGKILL)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}
