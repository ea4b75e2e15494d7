package monitor

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join"
)

func TestTheUsualMetricsAreServed(t *testing.T) {
	page := httptest.NewRecorder()
	newExporter(NewHealth(join.LAN, time.Minute)).ServeHTTP(page, nil)
	for name := range strings.FieldsSeq(`go_info go_goroutines go_threads go_gc_duration_seconds go_memstats_alloc_bytes
		process_start_time_seconds process_cpu_seconds_total process_open_fds process_max_fds
		process_resident_memory_bytes`) {
		if n := strings.Count(page.Body.String(), "# TYPE "+name+" "); n != 1 {
			t.Errorf("%s is there %d times", name, n)
		}
	}
}
