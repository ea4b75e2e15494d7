package checks

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// leadsUntil is a network whose one server steps down at a given time.
type leadsUntil struct {
	observe.Network
	observe.ServerConn
	end time.Time
}

func (l leadsUntil) DialServer(context.Context, cluster.ServerQuery) (observe.ServerConn, error) {
	return l, nil
}

func (l leadsUntil) Progress(context.Context) (progress cluster.Progress, _ error) {
	if time.Now().Before(l.end) {
		progress.Raft = *raft(1, 1)
	}
	return progress, nil
}

func (leadsUntil) Close() {}

func TestOnlyALeaderThatMayBeNewIsWatched(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		afterElection             bool
		logged                    int
		leadsFor, timeLeft, takes time.Duration
		findings                  string
	}{
		"no election":              {false, 0, time.Hour, time.Hour, 0, ""},
		"one in the log":           {false, 1, time.Hour, time.Hour, 0, ""},
		"two, and it lasts":        {false, 2, time.Hour, time.Hour, 950 * ms, ""},
		"two, and it steps down":   {false, 2, 400 * ms, time.Hour, 400 * ms, "no_leader:error"},
		"seen, and it lasts":       {true, 0, time.Hour, time.Hour, 950 * ms, ""},
		"seen, and it steps down":  {true, 0, 400 * ms, time.Hour, 400 * ms, "no_leader:error"},
		"seen, near the run's end": {true, 0, time.Hour, 600 * ms, 250 * ms, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				e, began, log := healthyClient(), time.Now(), new(report.AgentLog)
				for i := range c.logged {
					log.Elections = append(log.Elections, began.Add(-time.Duration(i+1)*10*time.Second))
				}
				e.afterElection, e.log = c.afterElection, func() *report.AgentLog { return log }
				e.prober.Network = leadsUntil{end: began.Add(c.leadsFor)}
				ctx, cancel := context.WithTimeout(t.Context(), c.timeLeft)
				defer cancel()
				want(t, e.checkElections(ctx), c.findings)
				if took := time.Since(began); took != c.takes {
					t.Errorf("it took %s, want %s", took, c.takes)
				}
			})
		})
	}
}
