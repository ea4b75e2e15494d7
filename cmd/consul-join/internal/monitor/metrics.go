package monitor

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/consul-join/consul-join/join"
)

// The results of a join, as label values.
const (
	joinSucceeded = "success"
	joinFailed    = "failure"
	joinRefused   = "refused"
)

// exporter has only labels from fixed sets: no name or address ever becomes one.
type exporter struct {
	health        *Health
	totals        *metrics.Set
	resolveErrors *metrics.Counter
	lastSuccess   *metrics.Gauge
}

func newExporter(health *Health) *exporter {
	metrics.ExposeMetadata(true)
	log.SetOutput(io.Discard) // the library would log each file that a sandbox hides, at each scrape
	totals := metrics.NewSet()
	e := &exporter{
		health: health, totals: totals,
		resolveErrors: totals.NewCounter("consul_join_resolve_errors_total"),
		lastSuccess:   totals.NewGauge("consul_join_last_success_timestamp_seconds", nil),
	}
	// A series that starts at zero lets increase() see its first event.
	e.rounds(join.ReasonJoined)
	for _, result := range []string{joinSucceeded, joinFailed, joinRefused} {
		e.joins(result)
	}
	return e
}

func (e *exporter) rounds(reason join.Reason) *metrics.Counter {
	return e.totals.GetOrCreateCounter(fmt.Sprintf("consul_join_rounds_total{reason=%q}", reason))
}

func (e *exporter) joins(result string) *metrics.Counter {
	return e.totals.GetOrCreateCounter(fmt.Sprintf("consul_join_joins_total{result=%q}", result))
}

func (e *exporter) record(report join.Report) {
	if report.Joined {
		e.lastSuccess.Set(float64(time.Now().UnixMilli()) / 1000)
	}
	for _, target := range report.Targets {
		if target.Error != "" {
			e.resolveErrors.Inc()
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
		e.joins(result).Inc()
	}
	e.rounds(report.Reason).Inc() // last, so that whoever sees a round sees all of it
}

func (e *exporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	e.totals.WritePrometheus(w)
	gaugesOf(e.health.latest()).WritePrometheus(w)
	metrics.WritePrometheus(w, true)
	metrics.WriteFDMetrics(w)
}

// gaugesOf makes a new set each time, so that a series goes when its finding does.
func gaugesOf(report join.Report) *metrics.Set {
	set, oneIf := metrics.NewSet(), map[bool]float64{true: 1}
	set.NewGauge("consul_join_joined", nil).Set(oneIf[report.Joined])
	set.NewGauge("consul_join_confirmed", nil).Set(oneIf[report.Confirmed])
	set.NewGauge("consul_join_ready", nil).Set(oneIf[report.Ready])
	if report.FailureTolerance != nil {
		set.NewGauge("consul_join_failure_tolerance", nil).Set(float64(*report.FailureTolerance))
	}
	for _, f := range report.Findings {
		set.GetOrCreateGauge(fmt.Sprintf("consul_join_findings{code=%q,severity=%q}", f.Code, f.Severity), nil).Inc()
	}
	return set
}
