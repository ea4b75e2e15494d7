package uninterruptible

import (
	"context"
	"time"
)

// WithPatience is [context.WithTimeout], but the time in which this process
// stands still, as on a host that swaps or a VM that was paused, does not count.
func WithPatience(ctx context.Context, patience time.Duration) (context.Context, context.CancelFunc) {
	const step = 100 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for left := patience; left > 0; left -= step {
			select {
			case <-time.After(min(left, step)):
			case <-ctx.Done():
				return
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
