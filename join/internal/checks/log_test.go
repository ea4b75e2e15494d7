package checks

import (
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

func TestWhichErrorsAreComplaints(t *testing.T) {
	const own = `[ERROR] agent: Check failed to invoke: check=disk error="fork/exec /bin/x: no such file or directory"`
	now := time.Now()
	lasting := []int{5, 15, 25, 35, 45}
	for name, c := range map[string]struct {
		line       string
		secondsAgo []int
		findings   string
	}{
		"it lasts":           {own, lasting, "agent_complains:warning"},
		"four times":         {own, lasting[:4], ""},
		"a burst":            {own, []int{1, 2, 3, 4, 5, 29}, ""},
		"it has stopped":     {own, []int{61, 80, 100, 120, 140}, ""},
		"once, and long ago": {own, []int{5, 2000, 3000, 4000, 5000}, ""},
		"a watch's handler": {
			`[ERROR] agent: Failed to invoke http watch handler: error="dial tcp 10.0.0.9:80: connection refused"`,
			lasting, "agent_complains:warning",
		},
		"a server that is down": {
			`[ERROR] agent.server.raft: failed to heartbeat to: error="dial tcp 10.0.0.2:8300: connection refused"`, lasting, "",
		},
		"an election": {`[ERROR] agent: Coordinate update error: error="No cluster leader"`, lasting, ""},
	} {
		t.Run(name, func(t *testing.T) {
			repeated := report.RepeatedError{Line: c.line}
			for _, seconds := range c.secondsAgo {
				repeated.Times = append(repeated.Times, now.Add(-time.Duration(seconds)*time.Second))
			}
			log := &report.AgentLog{Source: "consul.log", Repeated: []report.RepeatedError{repeated}}
			want(t, complaints("web", log, now), c.findings)
		})
	}
}
