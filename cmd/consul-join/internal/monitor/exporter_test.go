package monitor

import (
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/consul-join/consul-join/join"
)

func TestEveryMetricHasItsHelpText(t *testing.T) {
	health, recorder := NewHealth(join.LAN, time.Minute), httptest.NewRecorder()
	health.Record(join.Report{FailureTolerance: new(1), Findings: []join.Finding{{Code: "a"}, {Code: "b"}}})
	newExporter(health).ServeHTTP(recorder, nil)
	page, own := recorder.Body.String(), 0
	for _, match := range regexp.MustCompile(`(?m)^# TYPE (\S+)`).FindAllStringSubmatch(page, -1) {
		if n := len(regexp.MustCompile(`(?m)^# HELP `+match[1]+` \w`).FindAllString(page, -1)); n != 1 {
			t.Errorf("%s has %d help texts", match[1], n)
		}
		if strings.HasPrefix(match[1], "consul_join_") {
			own++
		}
	}
	if own != 9 {
		t.Errorf("want the watcher's 9 metrics, got %d in:\n%s", own, page)
	}
}
