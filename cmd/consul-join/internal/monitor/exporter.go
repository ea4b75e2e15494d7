package monitor

import (
	"io"
	"net/http"
	"time"

	"github.com/consul-join/consul-join/join"
)

// The watcher's metrics.
var (
	joined    = Metric{"consul_join_joined", "1 if the last round found the agent joined, else 0."}
	confirmed = Metric{"consul_join_confirmed", "1 if the cluster was also seen to list the agent."}
	ready     = Metric{"consul_join_ready", "1 if the agent is joined, and its cluster has a working leader."}
	tolerance = Metric{"consul_join_failure_tolerance", "How many more voters the cluster can lose and keep a leader."}
	findings  = Metric{"consul_join_findings", "The last round's findings. consul-join help CODE explains a code."}

	rounds        = Metric{"consul_join_rounds_total", "Rounds, by the reason that they ended with."}
	joins         = Metric{"consul_join_joins_total", "Joins asked of the agent, by result."}
	resolveErrors = Metric{"consul_join_resolve_errors_total", "Targets that failed to resolve, counted in each round."}
	lastSuccess   = Metric{
		"consul_join_last_success_timestamp_seconds", "When a round last found the agent joined; 0 if none has.",
	}
)

// The results of a join, as label values.
const (
	joinSucceeded = "success"
	joinFailed    = "failure"
	joinRefused   = "refused"
)

// exporter serves /metrics.
type exporter struct {
	health *Health
	totals *Metrics
}

func newExporter(health *Health) *exporter {
	totals := NewMetrics()
	// A series that starts at zero lets increase() see its first event.
	totals.Gauge(lastSuccess)
	totals.Counter(resolveErrors)
	totals.Counter(rounds, "reason", string(join.ReasonJoined))
	for _, result := range []string{joinSucceeded, joinFailed, joinRefused} {
		totals.Counter(joins, "result", result)
	}
	return &exporter{health: health, totals: totals}
}

func (e *exporter) record(report join.Report) {
	if report.Joined {
		e.totals.Gauge(lastSuccess).Set(float64(time.Now().UnixMilli()) / 1000)
	}
	for _, target := range report.Targets {
		if target.Error != "" {
			e.totals.Counter(resolveErrors).Inc()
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
		e.totals.Counter(joins, "result", result).Inc()
	}
	e.totals.Counter(rounds, "reason", string(report.Reason)).Inc() // last, so that whoever sees a round sees all of it
}

func (e *exporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	page := e.totals.String() + gaugesOf(e.health.latest()).String() + processMetrics()
	_, _ = io.WriteString(w, page) // a client that went away needs no answer
}

// gaugesOf makes a new set each time, so that a series goes when its finding does.
func gaugesOf(report join.Report) *Metrics {
	gauges, oneIf := NewMetrics(), map[bool]float64{true: 1}
	gauges.Gauge(joined).Set(oneIf[report.Joined])
	gauges.Gauge(confirmed).Set(oneIf[report.Confirmed])
	gauges.Gauge(ready).Set(oneIf[report.Ready])
	if report.FailureTolerance != nil {
		gauges.Gauge(tolerance).Set(float64(*report.FailureTolerance))
	}
	for _, f := range report.Findings {
		gauges.Gauge(findings, "code", string(f.Code), "severity", string(f.Severity)).Inc()
	}
	return gauges
}
