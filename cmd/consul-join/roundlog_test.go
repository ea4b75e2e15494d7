package main

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join"
)

func TestOnlyChangesThatLastAreLogged(t *testing.T) {
	ready := join.Report{Joined: true, Ready: true, Reason: join.ReasonJoined, Message: "web is in dc1"}
	with := func(report join.Report, code join.Code, warnings ...string) join.Report {
		report.Findings, report.Warnings = []join.Finding{{Code: code}}, warnings
		return report
	}
	leaderless := join.Report{Joined: true, Reason: join.ReasonJoined}
	steps := []struct {
		report  join.Report
		seconds int
		want    []string
	}{
		{join.Report{Reason: join.ReasonUnresolved}, 3, []string{`level=WARN msg="not joined" reason=unresolved`}},
		{ready, 3, []string{`level=INFO msg=joined reason=joined`}},
		{join.Report{Joined: true, Reason: join.ReasonNotReady}, 2, nil},
		{with(leaderless, "no_leader", "none leads"), 7, nil},
		{with(ready, "no_redundancy"), 9, nil},
		{ready, 1, nil},
		{with(ready, "no_redundancy"), 30, []string{"level=WARN msg=finding code=no_redundancy"}},
		{with(leaderless, "no_leader", "none leads"), 30, []string{"msg=finding code=no_leader", "none leads"}},
		{with(leaderless, "no_servers"), 1, []string{"msg=finding code=no_servers"}},
		{join.Report{Reason: join.ReasonAgentUnreachable}, 3, []string{`reason=agent_unreachable`}},
		{with(ready, "no_redundancy"), 3, []string{
			"msg=joined", "msg=resolved code=no_leader", "msg=resolved code=no_servers",
			`msg=resolved message="this problem is over; web is in dc1" was="none leads"`,
		}},
		{join.Report{Reason: join.ReasonAgentUnreachable}, 1, []string{`reason=agent_unreachable`}},
		{with(leaderless, "no_servers"), 1, []string{"level=WARN msg=joined", "msg=finding code=no_servers"}},
	}
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		in := &invocation{console: console{stderr: &stream{Writer: &out}}}
		log := &roundLog{log: in.newLogger()}
		for i, step := range steps {
			out.Reset()
			for range step.seconds {
				log.record(step.report)
				time.Sleep(time.Second)
			}
			if !slices.EqualFunc(slices.Collect(strings.Lines(out.String())), step.want, strings.Contains) {
				t.Errorf("step %d: want lines with %q, and got:\n%s", i+1, step.want, &out)
			}
		}
	})
}
