package targets

import (
	"errors"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// AgentsOwn gives the running agent's retry_join, for a run without targets.
func AgentsOwn(self *cluster.Self, pool cluster.Pool) ([]discover.Target, *report.Error) {
	if self.Partial {
		return nil, cluster.HeldBack()
	}
	setting := "retry_join"
	if pool == cluster.WAN {
		setting = "retry_join_wan"
	}
	targets, err := discover.ParseEach(discover.ParseUntrusted, self.In(pool).RetryJoin...)
	switch {
	case errors.Is(err, discover.ErrHidden):
		return nil, report.Fail(report.CodeUsage,
			"no targets were given, and the agent hides part of its own %s in its API", setting).
			WithHint("name the targets, or run as a user that can read the agent's files")
	case err != nil:
		return nil, report.Fail(report.CodeUsage, "no targets were given, and the agent's own %s can't be used: %v",
			setting, err).
			WithHint("name the targets, or run as a user that can read the agent's files")
	case len(targets) == 0:
		return nil, report.Fail(report.CodeUsage, "no targets were given, and the agent has no %s of its own", setting).
			WithHint("name the servers to join, as in: consul-join ensure consul.example.com")
	}
	return targets, nil
}
