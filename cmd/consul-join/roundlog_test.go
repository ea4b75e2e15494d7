package main

import (
	"strings"
	"testing"

	"github.com/consul-join/consul-join/join"
)

func TestOnlyChangesAreLogged(t *testing.T) {
	var out strings.Builder
	in := &invocation{console: console{stderr: &stream{Writer: &out}}}
	log := &roundLog{log: in.newLogger()}
	joined := join.Report{Joined: true, Reason: join.ReasonJoined}
	for _, step := range []struct {
		report join.Report
		want   string
	}{
		{join.Report{Reason: join.ReasonUnresolved}, `level=WARN msg="not joined" reason=unresolved`},
		{joined, `level=INFO msg=joined reason=joined`},
		{joined, ""},
		{join.Report{Reason: join.ReasonAgentUnreachable}, `reason=agent_unreachable`},
	} {
		out.Reset()
		for range 3 {
			log.record(step.report)
		}
		if got := out.String(); strings.Count(got, "\n") != min(len(step.want), 1) || !strings.Contains(got, step.want) {
			t.Errorf("want one line with %q, and got:\n%s", step.want, got)
		}
	}
}
