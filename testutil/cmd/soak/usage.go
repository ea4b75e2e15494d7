package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

const fewestSamples = 20

// resource is something that a watcher could leak.
type resource struct {
	name, metric string
	unit         float64
	allowance    float64 // the growth that still counts as flat
}

var resources = []resource{
	{"Resident memory, MB", "process_resident_memory_bytes", 1e6, 2},
	{"Open descriptors", "process_open_fds", 1, 3},
	{"Goroutines", "go_goroutines", 1, 6},
}

// judgeUsage prints what the watchers used, and fails if any of it grew.
func judgeUsage(out io.Writer, samples map[string][]sample) error {
	var rounds, joins float64
	for name, series := range samples {
		if len(series) < fewestSamples {
			return fmt.Errorf("%s's watcher gave only %d samples", name, len(series))
		}
		rounds += series[len(series)-1]["consul_join_rounds_total"]
		joins += series[len(series)-1]["consul_join_joins_total"]
	}
	fmt.Fprintf(out, "\n%d watchers made %.0f rounds and %.0f joins.\n\n", len(samples), rounds, joins)
	fmt.Fprintln(out, "| A watcher's | Median, second quarter | Median, last quarter | Most growth of any | Allowed | Peak of any |\n|---|---|---|---|---|---|")
	var errs []error
	for _, r := range resources {
		errs = append(errs, r.judge(out, samples))
	}
	return errors.Join(errs...)
}

func (r resource) judge(out io.Writer, samples map[string][]sample) error {
	var early, late, growth, peaks []float64
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		var values []float64
		for _, s := range samples[name] {
			if s[r.metric] == 0 {
				return fmt.Errorf("%s's watcher does not report %s", name, r.metric)
			}
			values = append(values, s[r.metric]/r.unit)
		}
		quarter := len(values) / 4
		before, after := median(values[quarter:2*quarter]), median(values[3*quarter:])
		if after-before > r.allowance {
			errs = append(errs, fmt.Errorf("%s's watcher: %s grew from %.1f to %.1f", name, r.name, before, after))
		}
		early, late = append(early, before), append(late, after)
		growth, peaks = append(growth, after-before), append(peaks, slices.Max(values))
	}
	fmt.Fprintf(out, "| %s | %.1f | %.1f | %+.1f | %+.1f | %.1f |\n",
		r.name, median(early), median(late), slices.Max(growth), r.allowance, slices.Max(peaks))
	return errors.Join(errs...)
}

func median[T ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
