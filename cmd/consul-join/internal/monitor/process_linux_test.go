package monitor

import (
	"net/http/httptest"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/consul-join/consul-join/join"
)

// Each value is read just before and just after by the Prometheus client, and must lie between.
func TestProcessMetricsAreThoseOfThePrometheusClient(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(5000))
	runtime.GC()
	gather := func() []*dto.MetricFamily {
		families, err := prometheus.DefaultGatherer.Gather()
		if err != nil || len(families) < 38 {
			t.Fatalf("%d families, %v", len(families), err)
		}
		return families
	}
	gather() // so that its set-up is not counted
	page := httptest.NewRecorder()
	before := gather()
	newMetrics(NewHealth(join.LAN, time.Minute)).ServeHTTP(page, nil)
	after := gather()

	parser := expfmt.NewTextParser(model.LegacyValidation)
	ours, err := parser.TextToMetricFamilies(page.Body)
	if err != nil {
		t.Fatal(err)
	}
	// What the client counts in ticks or by its own goroutines, or the kernel in batches.
	slack := map[string]float64{
		"process_start_time_seconds": 30, "process_cpu_seconds_total": 0.03, "go_goroutines": 6, "process_open_fds": 2,
		"process_resident_memory_bytes": 2 << 20,
	}
	for i, want := range before {
		name, got := want.GetName(), ours[want.GetName()]
		if got == nil || got.GetType() != want.GetType() || len(got.GetMetric()[0].GetLabel()) != len(want.GetMetric()[0].GetLabel()) ||
			len(got.GetMetric()[0].GetSummary().GetQuantile()) != len(want.GetMetric()[0].GetSummary().GetQuantile()) {
			t.Errorf("got %v, want one like %v", got, want)
			continue
		}
		low, high, margin := min(value(want), value(after[i])), max(value(want), value(after[i])), slack[name]
		if strings.HasPrefix(name, "go_memstats_") && !strings.HasSuffix(name, "_seconds") {
			margin = high / 4 // the client's source lags by what each thread has cached
		}
		if v := value(got); v < low-margin || v > high+margin {
			t.Errorf("%s is %g, want %g to %g", name, v, low, high)
		}
	}
}

func value(family *dto.MetricFamily) float64 {
	m := family.GetMetric()[0]
	return m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetSummary().GetSampleSum()
}
