package consultest

import (
	"context"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// Terminate stops the agent as a service manager does, with SIGTERM. A client then leaves, and a server does not.
func (a *Agent) Terminate(ctx context.Context) error {
	defer a.Kill() // which waits until its addresses are free
	return a.withProcess(func(process *child.Process) error {
		for {
			_ = process.Signal(syscall.SIGTERM) // Consul 1.7 can swallow the first
			select {
			case <-process.Done():
				return nil
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(5 * time.Second):
			}
		}
	})
}
