package monitor

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/consul-join/consul-join/join"
)

// The results of a join, as label values.
const (
	joinSucceeded = "success"
	joinFailed    = "failure"
	joinRefused   = "refused"
)

// metrics has only labels from fixed sets: no name or address ever becomes one.
type metrics struct {
	health *Health

	mu                         sync.Mutex
	rounds, joins              series
	resolveErrors, lastSuccess float64
}

func newMetrics(health *Health) *metrics {
	// A series that starts at zero lets increase() see its first event.
	return &metrics{
		health: health,
		rounds: series{label("reason", join.ReasonJoined): 0},
		joins:  series{label("result", joinSucceeded): 0, label("result", joinFailed): 0, label("result", joinRefused): 0},
	}
}

func (m *metrics) record(report join.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rounds[label("reason", report.Reason)]++
	if report.Joined {
		m.lastSuccess = unixSeconds(time.Now())
	}
	for _, target := range report.Targets {
		if target.Error != "" {
			m.resolveErrors++
		}
	}
	for _, made := range report.Joins {
		result := joinFailed
		switch made.Reason.ExitCode() {
		case join.ReasonJoined.ExitCode():
			result = joinSucceeded
		case join.ReasonWouldMerge.ExitCode():
			result = joinRefused
		}
		m.joins[label("result", result)]++
	}
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var p page
	p.lastRound(m.health.latest())
	m.writeTotals(&p)
	p.process()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = p.WriteTo(w) // a client that went away needs no answer
}

func (m *metrics) writeTotals(p *page) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.family(counter, "consul_join_rounds_total", "Rounds made, by the reason that each ended with.", m.rounds)
	p.family(counter, "consul_join_joins_total", "Joins asked of the agent, by result.", m.joins)
	p.single(counter, "consul_join_resolve_errors_total", "Targets that failed to resolve, counted in each round.", m.resolveErrors)
	p.single(gauge, "consul_join_last_success_timestamp_seconds", "When a round last found the agent joined; 0 if none has.", m.lastSuccess)
}

func (p *page) lastRound(report join.Report) {
	oneIf := map[bool]float64{true: 1}
	p.single(gauge, "consul_join_joined", "1 if the last round found the agent joined, else 0.", oneIf[report.Joined])
	p.single(gauge, "consul_join_confirmed", "1 if the cluster was also seen to list the agent, else 0.", oneIf[report.Confirmed])
	p.single(gauge, "consul_join_ready", "1 if the last round found the agent joined, and with a leader, else 0.", oneIf[report.Ready])
	findings := series{}
	for _, finding := range report.Findings {
		findings[fmt.Sprintf("{code=%q,severity=%q}", finding.Code, finding.Severity)]++
	}
	p.family(gauge, "consul_join_findings", "Findings that the last round showed.", findings)
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixNano()) / float64(time.Second) }
