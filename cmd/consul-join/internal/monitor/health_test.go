package monitor

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join"
)

func TestHealthFollowsRoundsAndNotTheirVerdicts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &Server{health: NewHealth(join.LAN, 10*time.Second)}
		want := func(code int) {
			t.Helper()
			answer := httptest.NewRecorder()
			if server.serveHealth(answer, nil); answer.Code != code {
				t.Errorf("got %d, want %d", answer.Code, code)
			}
		}
		for range 360 {
			time.Sleep(10 * time.Second)
			server.health.Record(join.Report{Reason: join.ReasonAgentUnreachable})
			want(http.StatusOK)
		}
		time.Sleep(6 * time.Minute)
		want(http.StatusServiceUnavailable)
	})
}
