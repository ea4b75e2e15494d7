package checks

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

// examination is one run of doctor's checks, with the evidence that several of them need.
type examination struct {
	DoctorConfig
	began  time.Time
	prober observe.Prober
	identity
	own     Cluster // with the agent's member list, and nothing else yet
	noPings string  // why none can be sent, if that is so
	// afterElection is set where the pass before this one found no working leader.
	afterElection bool

	// Each of these is read when a check first asks for it, and only once.
	status      func() statusAnswer
	token       func() tokenInUse
	targetList  func() targetList
	inbound     func() *inboundProbe
	targets     func() *targetLooks
	probed      func() *probedPool
	witnessed   func() *witnessView
	datacenters func() otherDatacenters
	catalog     func() *catalogView
	commit      func() Result
	obstacles   func() []report.Finding
	log         func() *report.AgentLog

	quotedLog *report.AgentLog
	abort     *report.Error // bad input or a bug, which leaves nothing to diagnose
}

func newExamination(ctx context.Context, config DoctorConfig) *examination {
	e := &examination{DoctorConfig: config, began: time.Now()}
	e.prober = observe.Prober{Network: e.Network, RPC: e.Profile.RPC}
	e.status, e.token = once(ctx, e.readStatus), once(ctx, e.classifyToken)
	e.targets, e.probed = once(ctx, e.lookAtTargets), once(ctx, e.probePool)
	e.witnessed, e.datacenters = once(ctx, e.askWitnesses), once(ctx, e.probeOtherDatacenters)
	e.catalog, e.obstacles, e.log = once(ctx, e.readCatalog), once(ctx, e.findObstacles), once(ctx, e.readLog)
	e.targetList, e.inbound = once(ctx, e.listTargets), once(ctx, e.probeInbound)
	e.commit = once(ctx, e.probeCommit)
	return e
}

func once[T any](ctx context.Context, read func(context.Context) T) func() T {
	return cluster.Once(func() T { return read(ctx) })
}

func (e *examination) name() string { return cmp.Or(e.self.Name, "the agent") }

// gossip is the agent's part in the pool that is examined.
func (e *examination) gossip() *cluster.Gossip { return e.self.In(e.Pool) }

// reader is the agent for reads that go on to the servers, with a token that may be sent there.
func (e *examination) reader() cluster.Examinable { return e.token().reader }

// statusAnswer is what the agent's status API said, and whether the leader answers through it.
type statusAnswer struct {
	raft    *cluster.Raft
	failure cluster.CallFailure
}

func (s statusAnswer) leaderAnswers() bool {
	return s.raft != nil && s.raft.Leader.IsValid() && !s.failure.Failed()
}

const noLeaderAnswers = "this agent can't reach a leader"

func (e *examination) readStatus(outer context.Context) (answer statusAnswer) {
	if e.Pool == cluster.WAN || !e.apiAnswers() && !e.busy {
		return answer
	}
	ctx, cancel := context.WithTimeout(outer, observe.Limit)
	defer cancel()
	raft, err := e.Agent.Raft(ctx)
	if err == nil {
		answer.raft = &raft
	}
	if err == nil && raft.Leader.IsValid() {
		err = e.Agent.ReachLeader(ctx)
	}
	if !cluster.Expired(outer) {
		answer.failure = consulapi.CallFailure(observe.Clarified(ctx, e.Agent, err))
	}
	return answer
}
