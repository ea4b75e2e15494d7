package monitor

import "github.com/prometheus/client_golang/prometheus"

// findings has a series for each finding of the last round, and none for one that has passed.
type findings struct {
	health *Health
	desc   *prometheus.Desc
}

func newFindings(health *Health) findings {
	return findings{health, prometheus.NewDesc("consul_join_findings", "Findings that the last round showed.", []string{"code", "severity"}, nil)}
}

func (f findings) Describe(descs chan<- *prometheus.Desc) { descs <- f.desc }

func (f findings) Collect(metrics chan<- prometheus.Metric) {
	counts := map[[2]string]float64{}
	for _, finding := range f.health.latest().Findings {
		counts[[2]string{string(finding.Code), string(finding.Severity)}]++
	}
	for labels, count := range counts {
		metrics <- prometheus.MustNewConstMetric(f.desc, prometheus.GaugeValue, count, labels[:]...)
	}
}
