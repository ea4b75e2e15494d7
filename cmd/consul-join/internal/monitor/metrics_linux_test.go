package monitor

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join"
)

// Dashboards go by the names and types that Prometheus's own Go client gives.
func TestTheUsualMetricsAreServed(t *testing.T) {
	usual, err := os.ReadFile("testdata/usual.txt")
	if err != nil || len(usual) == 0 {
		t.Fatal("no names to look for: ", err)
	}
	page := httptest.NewRecorder()
	newExporter(NewHealth(join.LAN, time.Minute)).ServeHTTP(page, nil)
	for line := range strings.Lines(string(usual)) {
		if n := strings.Count(page.Body.String(), line); n != 1 {
			t.Errorf("%d times: %s", n, line)
		}
	}
}
