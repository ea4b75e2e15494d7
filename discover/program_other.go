//go:build !unix

package discover

import (
	"os"
	"os/exec"
)

func startOwnGroup(*exec.Cmd) {}

// killGroup ends only the program itself: there are no process groups to signal.
func killGroup(leader *os.Process) error { return leader.Kill() }

func dropRights(*exec.Cmd, Target) error { return nil }
