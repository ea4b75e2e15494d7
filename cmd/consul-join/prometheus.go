package main

import (
	"strconv"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/monitor"
	"github.com/consul-join/consul-join/join"
)

const formatPrometheus format = "prometheus"

// doctorMetrics gives a diagnosis in Prometheus's text format, for node_exporter's textfile collector.
func doctorMetrics(d join.Diagnosis, now time.Time) string {
	page := monitor.NewMetrics()
	gauge := func(name, help string, labels ...string) *metrics.Gauge {
		metric := monitor.Metric{Name: "consul_join_doctor_" + name, Help: help}
		return page.Gauge(metric, append(labels, "pool", d.Pool.String())...)
	}

	healthy := gauge("healthy", "1 if no finding is an error, muted ones aside.")
	if d.Healthy {
		healthy.Set(1)
	}
	for _, f := range d.Findings {
		gauge("findings", "The number of findings with this code. consul-join help CODE explains it.",
			"code", string(f.Code), "severity", string(f.Severity), "muted", strconv.FormatBool(f.Muted)).Inc()
	}
	for _, check := range d.Checks {
		gauge("check", "1 for the result of each check: passed, failed or skipped.",
			"check", check.Name, "result", string(check.Result)).Set(1)
	}
	gauge("unchecked", "The number of skipped checks that could have changed the verdict.").Set(float64(len(d.Unchecked)))
	gauge("duration_seconds", "How long doctor took.").Set(d.ElapsedSeconds)
	gauge("last_run_timestamp_seconds", "When doctor ended, in seconds since 1970.").Set(float64(now.Unix()))
	return page.String()
}
