// Package monitor tells systemd, health checks and Prometheus how a watcher is doing.
package monitor

import (
	"sync"
	"time"

	"github.com/consul-join/consul-join/join"
)

// roundAllowance is far more than a round takes, since each of its steps has a limit.
const roundAllowance = 5 * time.Minute

// Health holds the latest round. It is safe for concurrent use.
type Health struct {
	patience time.Duration

	mu       sync.Mutex
	report   join.Report
	lastBeat time.Time
}

// NewHealth starts as not joined. longestWait is the most that the loop sleeps between rounds.
func NewHealth(pool join.Pool, longestWait time.Duration) *Health {
	return &Health{
		patience: longestWait + roundAllowance,
		report:   notJoined(pool, "the first check has not finished"),
		lastBeat: time.Now(),
	}
}

func notJoined(pool join.Pool, why string) join.Report {
	report := (&join.Error{Reason: join.ReasonNotJoined, Message: why}).Report()
	report.Pool, report.Hint = pool, ""
	return report
}

// Record takes in a finished round.
func (h *Health) Record(report join.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.report, h.lastBeat = report, time.Now()
}

// Stopping marks the agent as no longer ready.
func (h *Health) Stopping() { h.Record(notJoined(h.latest().Pool, "the agent is stopping")) }

func (h *Health) latest() join.Report {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.report
}

// looping reports whether rounds are being made, whatever their verdicts.
func (h *Health) looping() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.lastBeat) < h.patience
}
