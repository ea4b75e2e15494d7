package monitor

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Systemd speaks to the service manager. Without one it does nothing.
type Systemd struct {
	health *Health
	ready  bool
	status string
}

// NewSystemd reports on the given health.
func NewSystemd(health *Health) *Systemd { return &Systemd{health: health} }

// Record sends the status if it has changed, and READY at the first success.
// status must be one line, and ready for a terminal.
func (s *Systemd) Record(succeeded bool, status string) {
	if succeeded {
		status = "joined: " + status
	} else {
		status = string(s.health.latest().Reason) + ": " + status
	}
	if status != s.status {
		s.status = status
		notify("STATUS=" + status)
	}
	if succeeded && !s.ready {
		s.ready = notify(daemon.SdNotifyReady)
	}
}

// Stopping says that the process is about to exit.
func (s *Systemd) Stopping() { notify(daemon.SdNotifyStopping) }

// PingWatchdog pings until ctx ends, while the loop makes rounds. An outage is no
// reason to be restarted, so the verdicts play no part.
func (s *Systemd) PingWatchdog(ctx context.Context) {
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil || limit <= 0 {
		return
	}
	for ticks := time.Tick(max(limit/3, time.Millisecond)); ; {
		select {
		case <-ticks:
			if s.health.looping() {
				notify(daemon.SdNotifyWatchdog)
			}
		case <-ctx.Done():
			return
		}
	}
}

// notify reports whether systemd heard. One that didn't must not stop the watch.
func notify(state string) bool {
	sent, _ := daemon.SdNotify(false, state)
	return sent
}
