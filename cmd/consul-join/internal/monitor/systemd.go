package monitor

import (
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/flagnames"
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
// status must be one line.
func (s *Systemd) Record(succeeded bool, status string) {
	if succeeded {
		status = "joined: " + status
	} else {
		status = string(s.health.latest().Reason) + ": " + status
	}
	if status != s.status {
		s.status = status
		notify("STATUS=" + flagnames.In(status))
	}
	if succeeded && !s.ready {
		s.ready = notify(daemon.SdNotifyReady)
	}
}

// Stopping says that the process is about to exit.
func (s *Systemd) Stopping() { notify(daemon.SdNotifyStopping) }

// PingWatchdog pings for as long as the loop makes rounds. An outage is no
// reason to be restarted, so the verdicts play no part.
func (s *Systemd) PingWatchdog() (stop func()) {
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil || limit <= 0 {
		return func() {}
	}
	ticker := time.NewTicker(max(limit/3, time.Millisecond))
	stopped := make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				if s.health.looping() {
					notify(daemon.SdNotifyWatchdog)
				}
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// notify reports whether systemd heard. One that didn't must not stop the watch.
func notify(state string) bool {
	sent, _ := daemon.SdNotify(false, state)
	return sent
}
