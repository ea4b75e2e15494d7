package join

import "time"

// The time for each step. None may stall a round.
const (
	statusLimit = time.Second
	readLimit   = 10 * time.Second
)

// poolLimits are the steps that take longer between datacenters.
type poolLimits struct{ dial, look, join time.Duration }

func (p Pool) limits() poolLimits {
	if p == WAN {
		return poolLimits{dial: 3 * time.Second, look: 5 * time.Second, join: 35 * time.Second}
	}
	return poolLimits{dial: time.Second, look: 2 * time.Second, join: 15 * time.Second}
}
