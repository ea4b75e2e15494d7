package checks

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// CodeLeaderUnstable is the code of this check, which only a watcher can make.
var CodeLeaderUnstable = report.Define(report.CodeInfo{
	Code: "leader_unstable", Severity: report.SeverityError,
	Causes: fmt.Sprintf("From `watch` on a server: %d leaders or more were elected within %.0f minutes. Their disks are "+
		"full or slow, they are short of CPU, or packets between the servers are lost.",
		tooManyLeaders, electionsRemembered.Minutes()),
	Fix: "Run `doctor` on each server.",
})

const (
	// tooManyLeaders is more than a rolling restart of five servers makes, even if it stops the leader each time.
	tooManyLeaders      = 7
	electionsRemembered = 3 * time.Minute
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
	if len(e.won) < tooManyLeaders || now.Sub(e.won[len(e.won)-1]) > provenLeadership {
		return Result{}
	}
	// The count stays out of the message, which a watcher logs again whenever it changes.
	return Failed("elections", NewFinding(CodeLeaderUnstable, datacenter,
		fmt.Sprintf("leaders keep changing: at least %d were elected in the last %.0f minutes",
			tooManyLeaders, electionsRemembered.Minutes()),
		"run consul-join doctor on each server, and look for a full or slow disk, too little CPU, or lost packets"))
}
