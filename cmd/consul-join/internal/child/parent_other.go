//go:build !linux

package child

func holdThread() (release func()) { return func() {} }

// reapOrphans has nothing to do: only Linux containers make a program PID 1.
func reapOrphans(int, <-chan struct{}) {}
