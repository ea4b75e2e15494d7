package restart

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

const (
	hintNoNewAgent = "see why the agent did not come back: run consul-join doctor"
	hintOldAgent   = "the program must stop the agent and start it again; check that it names the right service"
	hintNotJoined  = "the agent joins through its retry_join or consul-join watch; " +
		"to join it now, run consul-join ensure with the servers' name"
)

// awaitNewAgent waits until the old agent has stopped, and a new one runs, is joined and has caught up.
func (r *restart) awaitNewAgent(ctx context.Context, oldHasStopped func() bool) *report.Error {
	r.begin(report.StepCatchUp, "waiting for a new agent")
	hadPeers := r.agent.hasPeersToWaitFor()
	for !oldHasStopped() {
		r.show("waiting for the old agent to stop")
		if !cluster.Sleep(ctx, pollPause) {
			return r.outOfTime(hintOldAgent)
		}
	}
	for hint := r.whatNewAgentLacks(ctx, hadPeers); hint != ""; hint = r.whatNewAgentLacks(ctx, hadPeers) {
		if !cluster.Sleep(ctx, pollPause) {
			return r.outOfTime(hint)
		}
	}

	// No token is needed to see a leader, so that is all that a client, or a server that denies every token, can show.
	condition, outcome := await.Condition{Leader: true}, "a new agent runs, and has a leader"
	if self := r.agent.self; self != nil && self.IsServer() {
		condition, outcome = await.Condition{CaughtUp: true}, self.Name+" runs again, and has caught up with the leader"
	} else if self != nil {
		outcome = self.Name + " runs again, and has a leader"
	}
	if err := r.await(ctx, condition); err != nil {
		return err
	}
	r.result.Message = outcome
	return nil
}

// whatNewAgentLacks finds the new agent. Until that answers and is in a pool, it shows why not and gives a next step.
func (r *restart) whatNewAgentLacks(ctx context.Context, hadPeers bool) (hint string) {
	err := r.findNewAgent(ctx)
	var lacks string
	switch {
	case consulapi.IsDenial(err) && !hadPeers:
		return ""
	case err != nil:
		lacks, hint = "waiting for a new agent process to answer: "+err.Error(), hintNoNewAgent
	case hadPeers && r.agent.self.IsAlone():
		// Raft finds a server by its address, so one can catch up that is in no gossip pool.
		lacks, hint = "waiting for the new agent to join the other servers", hintNotJoined
	default:
		return ""
	}
	if !cluster.Expired(ctx) {
		r.show(lacks)
	}
	return hint
}

func (r *restart) findNewAgent(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	profile, err := r.Profile.Successor(ctx, r.next)
	if err != nil {
		return err
	}
	if err := r.connect(ctx, profile); err != nil {
		return err
	}
	return r.agent.readSelf(ctx)
}
