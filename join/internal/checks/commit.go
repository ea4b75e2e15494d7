package checks

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// CodeCannotCommit is the code of this check.
var CodeCannotCommit = report.Define(report.CodeInfo{
	Code: "cannot_commit", Severity: report.SeverityError, Passes: report.Election,
	HiddenBy: []report.Code{
		report.CodeSplitBrain, CodeRPCUnreachable, CodeRPCTLS, CodeRateLimited, CodeNoLeader, CodeQuorumLost,
		CodeStaleRaftAddress,
	},
	Causes: "There is a leader, but no write succeeds. The leader's disk is frozen or very slow, " +
		"or too few followers can store its Raft log.",
	Fix: "Look at the disk of the server that the message names, and run `doctor` there.",
}, CodeNotRegistered, CodeDNSFailed, CodeDNSDenied)

const checkCommit = "commit"

// commitPatience is far more than a write takes on any disk that Consul can live with.
const commitPatience = observe.Limit

// commitPause is about the time after which even an idle leader writes to each follower.
const commitPause = 50 * time.Millisecond

// Commit is the evidence that a leader can commit a write, got without making one. It takes two kinds.
// A consistent read hangs while the leader is stuck on its own disk. But it needs only heartbeats from
// the followers, so it takes the logs to show that they store nothing.
type Commit struct {
	read cluster.CallFailure
	// stuck is set where an entry was not committed in time.
	stuck bool
	// lagging are the voters that did not store the leader's last entry in time.
	lagging []cluster.Member
}

// Failed reports whether the leader was seen not to commit.
func (c Commit) Failed() bool {
	return c.read.Failed() && !c.provesNothing() || c.stuck || len(c.lagging) > 0
}

func (c Commit) provesNothing() bool {
	return c.read.Cause == cluster.CallWasDenied || hitALimit(c.read)
}

// CheckCommit words the evidence.
func (c *Cluster) CheckCommit(commit Commit) Result {
	addr := c.leader()
	if !addr.IsValid() && c.Status != nil {
		addr = c.Status.Leader // it has stepped down since
	}
	leader := c.peerName(addr)
	switch {
	case len(commit.lagging) > 0:
		names := Listed(commit.lagging, nameOf)
		return Failed(checkCommit, NewFinding(CodeCannotCommit, names,
			fmt.Sprintf("writes hang: the leader %s needs a quorum to store each entry, and %s did not store one in %s",
				leader, Listed(commit.lagging, atRPCPort), commitPatience),
			"run consul-join doctor on "+names+", and look for a disk that is full, frozen or slow"))
	case commit.Failed() && !commit.read.Failed():
		return Failed(checkCommit, NewFinding(CodeCannotCommit, leader,
			fmt.Sprintf("writes hang: the leader %s did not commit an entry of its Raft log "+
				"within %s", leader, commitPatience),
			"run consul-join doctor, which names the servers that are not storing writes"))
	case commit.Failed():
		return Failed(checkCommit, NewFinding(CodeCannotCommit, leader,
			fmt.Sprintf("the leader %s may be unable to commit writes: a consistent read fails with: %s",
				leader, commit.read.Words),
			"look at that server's disk, which may be frozen, slow or full. If you can't fix it now, "+
				"and the other servers make a quorum, stop Consul there so that they elect a new leader"))
	case commit.provesNothing():
		return Skipped(checkCommit, "a consistent read was rejected: %s", commit.read.Words)
	}
	return Passed(checkCommit, "the leader %s answered a consistent read", leader)
}

// checkCommit is left out where no leader answers, since another check then says why.
func (e *examination) checkCommit(context.Context) Result { return e.commit() }

func (e *examination) probeCommit(ctx context.Context) Result {
	if !e.status().leaderAnswers() {
		return Result{}
	}
	var commit Commit
	cluster.Together(
		func() { commit.read = readConsistently(ctx, e.Agent) },
		func() { commit.lagging = findLagging(ctx, &e.prober, &e.probed().cluster) },
	)
	if commit.Failed() && cluster.Expired(ctx) {
		return Skipped(checkCommit, "time ran out")
	}
	c := e.probed().cluster
	c.Status = e.status().raft // also where the pool is the one at the targets
	return c.CheckCommit(commit)
}

// checkCommit asks the leader on its RPC port.
func (s *survey) checkCommit(ctx context.Context, c *Cluster) Result {
	if !c.leader().IsValid() && len(c.raftViews()) > 0 || len(c.servers()) == 0 {
		return Result{}
	}
	leader := c.bestView()
	if !leader.Leads() {
		return Skipped(checkCommit, "the leader could not be asked")
	}
	var commit Commit
	cluster.Together(func() { commit.lagging = findLagging(ctx, &s.prober, c) }, func() {
		ctx, cancel := context.WithTimeout(ctx, commitPatience)
		defer cancel()
		conn, err := s.Network.DialServer(ctx, s.prober.Query(*leader.Server)) // it has answered a call
		if err == nil {
			defer conn.Close()
			err = conn.ReadConsistently(ctx, leader.Server.Datacenter)
		}
		if err != nil && cluster.Expired(ctx) {
			err = context.DeadlineExceeded
		}
		commit.read = consulapi.CallFailure(err)
	})
	if commit.Failed() && cluster.Expired(ctx) {
		return Skipped(checkCommit, "time ran out")
	}
	return c.CheckCommit(commit)
}

// ProbeOwnCommit is for a watcher beside a server, which needs no certificate for it. In place
// of the other servers' logs it has its own server's, which says how far the leader has committed.
// holdsBack is for a server that keeps its local state locked: beside a leader, a write of its own hangs.
func ProbeOwnCommit(ctx context.Context, server cluster.Agent, holdsBack bool) Commit {
	commit := Commit{read: readConsistently(ctx, server), stuck: holdsBack}
	if commit.read.Failed() {
		return commit
	}
	var awaited uint64
	committed := poll(ctx, commitPatience, commitPause, func() bool {
		ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
		defer cancel()
		self, failure := observe.ReadSelf(ctx, server.Self)
		if failure != nil {
			return true // nothing is known against it
		}
		awaited = min(cmp.Or(awaited, self.LastIndex), self.LastIndex) // a new leader can cut a log short
		return self.CommitIndex >= awaited
	})
	commit.stuck = holdsBack || !committed
	return commit
}

func readConsistently(ctx context.Context, agent cluster.Agent) cluster.CallFailure {
	ctx, cancel := context.WithTimeout(ctx, commitPatience)
	defer cancel()
	return consulapi.CallFailure(agent.ReadConsistently(ctx))
}

// findLagging gives the voters that do not store the leader's last entry in time, if no quorum is left without them.
// A voter that can't be asked counts as level.
func findLagging(ctx context.Context, prober *observe.Prober, c *Cluster) []cluster.Member {
	leader := c.bestView()
	if !leader.Leads() {
		return nil
	}
	alive, missing := c.voters(leader)
	answered := mapped(withOutcome(c.Answers, cluster.RPCAnswered), serverOf)
	followers := cluster.Where(answered, func(m cluster.Member) bool { return isAmong(alive, m) && m != *leader.Server })
	if len(followers) == 0 {
		return nil
	}
	logEnd := func(ctx context.Context, server cluster.Member) (cluster.LogEnd, bool) {
		ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
		defer cancel()
		progress, err := prober.Progress(ctx, server)
		// A log that is all in a snapshot reads as empty.
		return progress.Log, err == nil && progress.Log.Index > 0
	}
	goal, known := logEnd(ctx, *leader.Server)
	if !known {
		return nil
	}
	lagging := followers
	stored := poll(ctx, commitPatience, commitPause, func() bool {
		lacksIt := cluster.Each(ctx, lagging, func(ctx context.Context, server cluster.Member) bool {
			end, known := logEnd(ctx, server)
			return known && end.Compare(goal) < 0
		})
		var still []cluster.Member
		for i, server := range lagging {
			if lacksIt[i] {
				still = append(still, server)
			}
		}
		lagging = still
		return len(lagging) == 0 || len(alive)-len(lagging) >= judge.Quorum(len(alive)+len(missing))
	})
	if stored {
		return nil
	}
	return lagging
}
