package monitor

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// page is metrics in Prometheus's text format. The Prometheus client would write
// it too, but its start-up code runs in every command, and costs a fifth of a check.
type page struct{ bytes.Buffer }

type metricType string

const (
	gauge   metricType = "gauge"
	counter metricType = "counter"
	summary metricType = "summary"
)

// series holds a metric's values, by what follows its name: labels, a suffix, or nothing.
type series map[string]float64

func (p *page) family(kind metricType, name, help string, values series) {
	if len(values) == 0 {
		return
	}
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	for _, rest := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(p, "%s%s %s\n", name, rest, strconv.FormatFloat(values[rest], 'g', -1, 64))
	}
}

func (p *page) single(kind metricType, name, help string, value float64) {
	p.family(kind, name, help, series{"": value})
}

// label is for values from a fixed set, which Go quotes as Prometheus does.
func label[T ~string](name string, value T) string { return fmt.Sprintf("{%s=%q}", name, value) }
