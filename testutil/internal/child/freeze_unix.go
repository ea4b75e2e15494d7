//go:build unix

package child

import "syscall"

// Freeze suspends the process. Its sockets stay open and go unanswered.
func (p *Process) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Thaw resumes a frozen process.
func (p *Process) Thaw() error { return p.Signal(syscall.SIGCONT) }
