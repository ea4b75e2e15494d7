package checks

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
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

const checkElections = "elections"

const whyLeadersChange = "run consul-join doctor on each server, and look for a full or slow disk, too little CPU, " +
	"or lost packets"

const (
	// tooManyLeaders is more than a rolling restart of five servers makes, even if it stops the leader each time.
	tooManyLeaders      = 7
	electionsRemembered = 3 * time.Minute
	// electionsLogged is shorter, since a log misses none, and a watcher misses the leaders that last a moment.
	electionsLogged = time.Minute
	// provenLeadership is how long a leader must last to end the finding.
	provenLeadership = 30 * time.Second
	// probation is for how long a new leader is watched. The writes that have waited for it arrive in half of that.
	probation = time.Second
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

// checkElections goes by what came before, since the other checks may have met a leader in its one good moment.
func (e *examination) checkElections(ctx context.Context) Result {
	if e.stopped || e.Pool == cluster.WAN {
		return Result{}
	}
	now := time.Now()
	won := loggedElections(e.log(), now)
	r := tooManyElections(won, now, electionsLogged, cmp.Or(e.self.Datacenter, "the cluster"))
	if !r.Broken() && (e.afterElection || len(won) > 1) {
		return e.probed().cluster.checkLeaderLasts(ctx, &e.prober)
	}
	return r
}

// loggedElections gives the recent ones, the oldest first.
func loggedElections(log *report.AgentLog, now time.Time) (won []time.Time) {
	if log == nil {
		return nil
	}
	for _, at := range slices.Backward(log.Elections) {
		// An agent that enters a pool can be told of many old elections at once.
		isAnother := len(won) == 0 || at.Sub(won[len(won)-1]) > time.Second/2
		if isAnother && now.Sub(at) < electionsLogged {
			won = append(won, at)
		}
	}
	return won
}

// checkLeaderLasts is for a leader that may be new. On a full disk it commits its own few entries, which fit the
// store's free pages, and looks like any other until a larger write makes it step down. There is no check unless
// it fails.
func (c *Cluster) checkLeaderLasts(ctx context.Context, prober *observe.Prober) Result {
	leader := c.bestView()
	if !leader.Leads() {
		return Result{}
	}
	patience := probation
	if deadline, has := ctx.Deadline(); has {
		patience = min(patience, time.Until(deadline)/2) // a pass that runs out of time does not count
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	steppedDown := poll(ctx, patience, commitPause, func() bool {
		progress, err := prober.Progress(ctx, *leader.Server)
		return err == nil && !judge.Leads(leader.Server, progress.Raft)
	})
	if !steppedDown {
		return Result{}
	}
	return Failed(checkElections, NewFinding(CodeNoLeader, c.datacenter(),
		"no leader lasts: "+atRPCPort(*leader.Server)+" was elected, and has stepped down again", whyLeadersChange))
}

// tooManyElections takes those of a period that ends now, the oldest first. There is no check unless it fails.
func tooManyElections(won []time.Time, now time.Time, period time.Duration, datacenter string) Result {
	if len(won) < tooManyLeaders || now.Sub(won[len(won)-1]) > provenLeadership {
		return Result{}
	}
	// The count stays out of the message, which a watcher logs again whenever it changes.
	return Failed(checkElections, NewFinding(CodeLeaderUnstable, datacenter,
		fmt.Sprintf("leaders keep changing: at least %d were elected in the last %.0f s", tooManyLeaders, period.Seconds()),
		whyLeadersChange))
}
