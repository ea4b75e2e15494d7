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

// Start calls start, and remembers the child until forget is called, which is
// due once it has been waited for.
func Start(start func() (pid int, err error)) (forget func(), err error) {
	mu.Lock()
	starting++
	mu.Unlock()
	pid, err := start()

	mu.Lock()
	defer mu.Unlock()
	starting--
	if err != nil {
		return nil, err
	}
	pids[pid]++
	return func() {
		mu.Lock()
		defer mu.Unlock()
		pids[pid]--
		if pids[pid] == 0 {
			delete(pids, pid)
		}
	}, nil
}

// Run is [exec.Cmd.Run] through [Start]. If the program could not be started, cmd.Process is nil.
func Run(cmd *exec.Cmd) error {
	forget, err := Start(func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	})
	if err != nil {
		return err
	}
	defer forget()
	return cmd.Wait()
}

// MayOwn reports whether something may yet wait for a child. That holds for any
// while one is being started, since it can end before its PID is known.
func MayOwn(pid int) bool {
	mu.Lock()
	defer mu.Unlock()
	return starting > 0 || pids[pid] > 0
}
