//go:build !linux

package child

func holdThread() (release func()) { return func() {} }

// ReapOrphans has nothing to do: only Linux containers make a program PID 1.
func ReapOrphans() {}
