//go:build !linux

package child

import "syscall"

func stopWithParent(*syscall.SysProcAttr) {}

func holdThread() (release func()) { return func() {} }

// ReapOrphans has nothing to do: only Linux containers make a program PID 1.
func ReapOrphans() {}
