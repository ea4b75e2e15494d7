// Package wording puts decisions into sentences. Text from DNS or Consul
// passes through as it is, so escape the result before it reaches a terminal.
package wording

import (
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// Round is a decision and the facts that it rests on.
type Round struct {
	*rule.Facts
	rule.Decision
	OutOfTime  bool
	OwnPort    uint16        // the agent's, for this pool; zero if not known
	Unresolved *report.Error // why the targets gave no address, if they gave none
}

func poolName(pool cluster.Pool) string { return strings.ToUpper(pool.String()) }
