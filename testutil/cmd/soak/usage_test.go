package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// series is ten minutes of a watcher whose metric rises by extra(second).
func series(metric string, extra func(second int) float64) map[string][]sample {
	var samples []sample
	for second := range 600 {
		s := parseSample("# HELP go_goroutines A count.\ngo_goroutines 14\nprocess_open_fds 9\nprocess_resident_memory_bytes 1.8e+07\n")
		s[metric] += extra(second)
		samples = append(samples, s)
	}
	return map[string][]sample{"client1": samples}
}

func TestALeakFailsButWarmingUpAndSpikesDoNot(t *testing.T) {
	for _, r := range resources {
		for _, c := range []struct {
			name  string
			extra func(second int) float64
			want  string
		}{
			{"one each half minute", func(s int) float64 { return float64(s/30) * r.unit }, r.name + " grew"},
			{"warming up", func(s int) float64 { return float64(min(s, 60)) * r.unit }, "<nil>"},
			{"a late spike", func(s int) float64 { return float64(s/590) * 100 * r.unit }, "<nil>"},
		} {
			if got := fmt.Sprint(judgeUsage(io.Discard, series(r.metric, c.extra))); !strings.Contains(got, c.want) {
				t.Errorf("%s, %s: got %s, want %s", r.name, c.name, got, c.want)
			}
		}
	}
}

func TestMissingFiguresFail(t *testing.T) {
	for name, samples := range map[string][]sample{"no samples": nil, "no metrics": make([]sample, 600)} {
		if judgeUsage(io.Discard, map[string][]sample{"client1": samples}) == nil {
			t.Errorf("%s: passed", name)
		}
	}
}
