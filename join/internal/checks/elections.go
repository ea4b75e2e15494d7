package checks

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// CodeLeaderUnstable is the code of this check.
var CodeLeaderUnstable = report.Define(report.CodeInfo{
	Code: "leader_unstable", Severity: report.SeverityError,
	HiddenBy: []report.Code{report.CodeSplitBrain, CodeStaleRaftAddress, CodeQuorumLost, CodeRPCTLS},
	Causes: "Leaders keep changing: `consul-join watch` on a server has seen seven in three minutes, or the agent's " +
		"log has seven in one. The servers' disks are full or slow, they are short of CPU, " +
		"or packets between them are lost.",
	Fix: "Run `doctor` on each server.",
}, CodeNoLeader, CodeCannotCommit)

const (
	// tooManyLeaders is more than a rolling restart of five servers makes, even if it stops the leader each time.
	tooManyLeaders      = 7
	electionsRemembered = 3 * time.Minute
	// electionsLogged is shorter, since a log misses none, and a watcher misses the leaders that last a moment.
	electionsLogged = time.Minute
	// provenLeadership is how long a leader must last to end the finding.
	provenLeadership = 30 * time.Second
)

// Elections remembers when a watcher saw a new leader. The zero value has seen none.
type Elections struct {
	leader netip.AddrPort
	won    []time.Time
}

// Observe takes the leader that the agent names now, which may be none.
func (e *Elections) Observe(now time.Time, leader netip.AddrPort) {
	if leader.IsValid() && leader != e.leader {
		e.won = append(e.won, now)
	}
	e.leader = leader
	e.won = slices.DeleteFunc(e.won, func(at time.Time) bool { return now.Sub(at) > electionsRemembered })
}

// Check finds that leaders keep changing.
func (e *Elections) Check(now time.Time, datacenter string) Result {
	return tooManyElections(e.won, now, electionsRemembered, datacenter)
}

// checkElections goes by the agent's log, since the other checks may have met a leader in its one good moment.
func (e *examination) checkElections(context.Context) Result {
	if e.stopped || e.Pool == cluster.WAN || e.log() == nil {
		return Result{}
	}
	now := time.Now()
	var won []time.Time
	for _, at := range slices.Backward(e.log().Elections) {
		// An agent that enters a pool can be told of many old elections at once.
		isAnother := len(won) == 0 || at.Sub(won[len(won)-1]) > time.Second/2
		if isAnother && now.Sub(at) < electionsLogged {
			won = append(won, at)
		}
	}
	return tooManyElections(won, now, electionsLogged, cmp.Or(e.self.Datacenter, "the cluster"))
}

// tooManyElections takes those of a period that ends now, the oldest first. There is no check unless it fails.
func tooManyElections(won []time.Time, now time.Time, period time.Duration, datacenter string) Result {
	if len(won) < tooManyLeaders || now.Sub(won[len(won)-1]) > provenLeadership {
		return Result{}
	}
	// The count stays out of the message, which a watcher logs again whenever it changes.
	return Failed("elections", NewFinding(CodeLeaderUnstable, datacenter,
		fmt.Sprintf("leaders keep changing: at least %d were elected in the last %.0f s", tooManyLeaders, period.Seconds()),
		"run consul-join doctor on each server, and look for a full or slow disk, too little CPU, or lost packets"))
}
