package monitor

import (
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"sync"

	"github.com/VictoriaMetrics/metrics"
)

// Metric is a name, with the help text that goes with it.
type Metric struct{ Name, Help string }

// Metrics is a set of series, written in Prometheus's text format.
type Metrics struct {
	set *metrics.Set

	mu   sync.Mutex
	help map[string]string // by name; the library keeps none
}

// NewMetrics makes an empty set. It is safe for concurrent use.
func NewMetrics() *Metrics {
	metrics.ExposeMetadata(true)
	return &Metrics{set: metrics.NewSet(), help: map[string]string{}}
}

// Gauge gives a series, which starts at zero. labels are names and values in
// turn. Take the values from a fixed set: no node's name or address is a label.
func (m *Metrics) Gauge(metric Metric, labels ...string) *metrics.Gauge {
	return m.set.GetOrCreateGauge(m.series(metric, labels), nil)
}

// Counter is [Metrics.Gauge] for a series that only grows.
func (m *Metrics) Counter(metric Metric, labels ...string) *metrics.Counter {
	return m.set.GetOrCreateCounter(m.series(metric, labels))
}

func (m *Metrics) series(metric Metric, labels []string) string {
	m.mu.Lock()
	m.help[metric.Name] = metric.Help
	m.mu.Unlock()
	if len(labels) == 0 {
		return metric.Name
	}
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", pair[0], pair[1]))
	}
	return metric.Name + "{" + strings.Join(pairs, ",") + "}"
}

func (m *Metrics) String() string {
	return withHelp(m.set.WritePrometheus, func(name string) string {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.help[name]
	})
}

// processMetrics gives the library's go_ and process_ metrics.
func processMetrics() string {
	log.SetOutput(io.Discard) // the library would log each file that a sandbox hides, at each scrape
	write := func(w io.Writer) {
		metrics.WriteProcessMetrics(w)
		metrics.WriteFDMetrics(w)
	}
	return withHelp(write, func(name string) string {
		if statistic, isGos := strings.CutPrefix(name, "go_"); isGos {
			return "From the watcher's Go runtime: " + strings.ReplaceAll(statistic, "_", " ") + "."
		}
		return "From the operating system, about the watcher: " + strings.ReplaceAll(name, "_", " ") + "."
	})
}

// withHelp completes the HELP lines, in which the library writes only the name.
func withHelp(write func(io.Writer), helpFor func(name string) string) string {
	var bare, page strings.Builder
	write(&bare)
	for line := range strings.Lines(bare.String()) {
		if words := strings.Fields(line); len(words) == 3 && words[1] == "HELP" {
			line = fmt.Sprintf("# HELP %s %s\n", words[2], helpFor(words[2]))
		}
		page.WriteString(line)
	}
	return page.String()
}
