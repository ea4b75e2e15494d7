package preflight

import "time"

const (
	heartbeat = 100 * time.Millisecond
	// stallTime is a gap between heartbeats in which a dial or a read may have timed out through no fault of its peer.
	stallTime = 700 * time.Millisecond
)

// watchForStall starts a heartbeat. stop ends it, and reports whether this
// process stood still meanwhile, as on a host that swaps or a VM that was paused.
func watchForStall() (stop func() (stalled bool)) {
	done, result := make(chan struct{}), make(chan bool)
	last := time.Now()
	go func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		var stalled bool
		for {
			select {
			case <-ticker.C:
				stalled, last = stalled || time.Since(last) > stallTime, time.Now()
			case <-done:
				result <- stalled || time.Since(last) > stallTime
				return
			}
		}
	}()
	return func() bool {
		close(done)
		return <-result
	}
}
