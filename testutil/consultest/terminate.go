package consultest

import (
	"syscall"
	"time"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// Terminate stops the agent as a service manager does, with SIGTERM. A client then leaves, and a server
// does not. One that hangs is ended after 20 s with SIGQUIT, which puts its goroutines in its log.
func (a *Agent) Terminate() (hung bool, err error) {
	defer a.Kill() // which waits until its addresses are free
	err = a.withProcess(func(process *child.Process) error {
		// Consul 1.7 can swallow the first.
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGTERM, syscall.SIGQUIT} {
			hung = signal == syscall.SIGQUIT
			_ = process.Signal(signal)
			select {
			case <-process.Done():
				return nil
			case <-time.After(10 * time.Second):
			}
		}
		return nil
	})
	return hung, err
}
