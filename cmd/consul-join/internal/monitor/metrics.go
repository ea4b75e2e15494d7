package monitor

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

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
	registry      *prometheus.Registry
	rounds        *prometheus.CounterVec
	joins         *prometheus.CounterVec
	resolveErrors prometheus.Counter
	lastSuccess   prometheus.Gauge
}

func newMetrics(health *Health) *metrics {
	options := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Namespace: "consul_join", Name: name, Help: help}
	}
	m := &metrics{
		registry: prometheus.NewRegistry(),
		rounds: prometheus.NewCounterVec(
			prometheus.CounterOpts(options("rounds_total", "Rounds made, by the reason that each ended with.")), []string{"reason"}),
		joins: prometheus.NewCounterVec(
			prometheus.CounterOpts(options("joins_total", "Joins asked of the agent, by result.")), []string{"result"}),
		resolveErrors: prometheus.NewCounter(
			prometheus.CounterOpts(options("resolve_errors_total", "Targets that failed to resolve, counted in each round."))),
		lastSuccess: prometheus.NewGauge(
			prometheus.GaugeOpts(options("last_success_timestamp_seconds", "When a round last found the agent joined; 0 if none has."))),
	}
	flag := func(name, help string, isSet func(join.Report) bool) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts(options(name, help)), func() float64 {
			if isSet(health.latest()) {
				return 1
			}
			return 0
		})
	}
	joined := flag("joined", "1 if the last round found the agent joined, else 0.", func(r join.Report) bool { return r.Joined })
	confirmed := flag("confirmed", "1 if the cluster was also seen to list the agent, else 0.", func(r join.Report) bool { return r.Confirmed })
	ready := flag("ready", "1 if the last round found the agent joined, and with a leader, else 0.", func(r join.Report) bool { return r.Ready })
	m.registry.MustRegister(joined, confirmed, ready, newFindings(health), m.rounds, m.joins, m.resolveErrors, m.lastSuccess,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	// A series that starts at zero lets increase() see its first event.
	m.rounds.WithLabelValues(string(join.ReasonJoined))
	for _, result := range []string{joinSucceeded, joinFailed, joinRefused} {
		m.joins.WithLabelValues(result)
	}
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (m *metrics) record(report join.Report) {
	m.rounds.WithLabelValues(string(report.Reason)).Inc()
	if report.Joined {
		m.lastSuccess.SetToCurrentTime()
	}
	for _, target := range report.Targets {
		if target.Error != "" {
			m.resolveErrors.Inc()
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
		m.joins.WithLabelValues(result).Inc()
	}
}
