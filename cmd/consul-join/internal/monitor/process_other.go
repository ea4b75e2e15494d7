//go:build !linux

package monitor

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// process adds the go_ and process_ metrics. Here the Prometheus client is worth
// its start-up, since each system tells of a process in its own way.
func (p *page) process() {
	families, _ := prometheus.DefaultGatherer.Gather() // it gives what it could gather
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(p, family) // a buffer does not fail
	}
}
