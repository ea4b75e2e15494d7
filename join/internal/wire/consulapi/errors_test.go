package consulapi

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

func TestTheCauseIsFoundInALongError(t *testing.T) {
	others := strings.Repeat("\n\t* Failed to join 192.0.2.9: i/o timeout", 1000)
	const failed = "\n\t* Failed to join 192.0.2.1: "
	for _, c := range []struct {
		body, says string
		want       report.Code
	}{
		{others + failed + "No installed keys could decrypt the message", "keys differ", report.CodeWrongGossipKey},
		{others + failed + "Member 's1' part of wrong datacenter 'dc2'" + others, "dc2", report.CodeWrongDatacenter},
		{failed + strings.Repeat("wrapped: ", 2000) + "no route to host", "no route to host", report.CodeJoinFailed},
		{strings.Repeat("wrapped: ", 2000) + "ACL not found", "ACL not found", report.CodeAccessDenied},
		{strings.Repeat(others, 30), "limit of 1 MiB", report.CodeAgentUnreachable},
	} {
		client := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, c.body, http.StatusInternalServerError)
		})
		got, _ := errors.AsType[*report.Error](client.Join(t.Context(), cluster.LAN, gossipAt(1)))
		if got == nil || got.Reason != c.want || !strings.Contains(got.Message, c.says) || len(got.Message) > 400 {
			t.Errorf("got %#v, want %s and %q", got, c.want, c.says)
		}
	}
}
