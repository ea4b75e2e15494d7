// Package ownchild tells the programs that this process started from the
// orphans that it inherits as PID 1, whose exit status nobody waits for.
package ownchild

import (
	"os/exec"
	"sync"
)

var (
	mu       sync.Mutex
	starting int
	pids     = map[int]int{} // counted, since a PID can be reused before it is forgotten
)

// Start starts cmd, and remembers the child until wait, which stands for [exec.Cmd.Wait], has returned.
func Start(cmd *exec.Cmd) (wait func() error, err error) {
	mu.Lock()
	starting++
	mu.Unlock()
	err = cmd.Start()

	mu.Lock()
	defer mu.Unlock()
	starting--
	if err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	pids[pid]++
	return func() error {
		err := cmd.Wait()
		mu.Lock()
		defer mu.Unlock()
		pids[pid]--
		if pids[pid] == 0 {
			delete(pids, pid)
		}
		return err
	}, nil
}

// Run is [exec.Cmd.Run] through [Start]. If the program could not be started, cmd.Process is nil.
func Run(cmd *exec.Cmd) error {
	wait, err := Start(cmd)
	if err != nil {
		return err
	}
	return wait()
}

// MayOwn reports whether something may yet wait for a child. That holds for any
// while one is being started, since it can end before its PID is known.
func MayOwn(pid int) bool {
	mu.Lock()
	defer mu.Unlock()
	return starting > 0 || pids[pid] > 0
}
