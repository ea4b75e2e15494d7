package diagnose

import (
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

// Admission says why a pool that was read would be the wrong one for an agent,
// or nil. It passes over whatever is not known of the agent.
func Admission(self *cluster.Self, kind cluster.Pool, look cluster.Look) *report.Error {
	sight := judge.See(look, self, kind)
	reason, culprit := sight.Obstacle(self, kind)
	if reason == "" {
		return nil
	}
	return report.Fail(reason, "%s", wording.Obstacle(reason, &sight, culprit, self, kind))
}
