package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join"
)

const formatPrometheus format = "prometheus"

// doctorMetrics gives a diagnosis in Prometheus's text format, for node_exporter's textfile
// collector. Every label comes from a fixed set, so no name or address ever becomes one.
func doctorMetrics(d join.Diagnosis, now time.Time) string {
	var page strings.Builder
	gauge := func(name, help string, byLabels map[string]float64) {
		name = "consul_join_doctor_" + name
		fmt.Fprintf(&page, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
		for _, labels := range slices.Sorted(maps.Keys(byLabels)) {
			fmt.Fprintf(&page, "%s{%spool=%q} %v\n", name, labels, d.Pool, byLabels[labels])
		}
	}
	only := func(value float64) map[string]float64 { return map[string]float64{"": value} }

	var healthy float64
	if d.Healthy {
		healthy = 1
	}
	findings, checks := map[string]float64{}, map[string]float64{}
	for _, f := range d.Findings {
		findings[fmt.Sprintf(`code=%q,severity=%q,muted="%t",`, f.Code, f.Severity, f.Muted)]++
	}
	for _, check := range d.Checks {
		checks[fmt.Sprintf("check=%q,result=%q,", check.Name, check.Result)] = 1
	}
	gauge("healthy", "1 if no finding is an error, muted ones aside.", only(healthy))
	gauge("findings", "The number of findings with this code. consul-join help CODE explains it.", findings)
	gauge("check", "1 for the result of each check: passed, failed or skipped.", checks)
	gauge("unchecked", "The number of skipped checks that could have changed the verdict.",
		only(float64(len(d.Unchecked))))
	gauge("duration_seconds", "How long doctor took.", only(d.ElapsedSeconds))
	gauge("last_run_timestamp_seconds", "When doctor ended, in seconds since 1970.", only(float64(now.Unix())))
	return page.String()
}
