//go:build unix && !linux

package child

import "syscall"

func stopWithParent(*syscall.SysProcAttr) {}
