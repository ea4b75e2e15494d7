package checks

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// DoctorConfig says which agent to examine.
type DoctorConfig struct {
	Config
	Agent cluster.Examinable
	Gone  []string
	// Explain asks the join rule what it makes of the targets.
	Explain func(context.Context, cluster.Agent, []discover.Target, observe.Resolver) report.Report
}

// doctorChecks run side by side, and are reported in this order, which runs from causes to their effects.
var doctorChecks = []func(*examination, context.Context) Result{
	(*examination).checkAgent,
	(*examination).checkTargets,
	(*examination).checkGossip,
	(*examination).checkListed,
	(*examination).checkReachable,
	(*examination).checkCluster,
	(*examination).checkCommit,
	(*examination).checkElections,
	(*examination).checkDisk,
	(*examination).checkSnapshots,
	(*examination).checkFederation,
	(*examination).checkReplication,
	(*examination).checkCertificates,
	(*examination).checkCatalog,
	(*examination).checkServices,
	(*examination).checkDNS,
	(*examination).checkToken,
	(*examination).checkAgentTokens,
	(*examination).checkNextStart,
	(*examination).checkLog,
}

// Doctor says whether the agent really works, and if not, why. It needs no targets,
// never joins, and goes on where the agent's API is closed. What ctx cuts short is skipped.
func Doctor(ctx context.Context, config DoctorConfig) report.Diagnosis {
	began := time.Now()
	ctx, cancel := cluster.WithWrapUp(ctx)
	defer cancel()
	config.Resolver = &steadyResolver{Resolver: config.Resolver}
	e, result := untilSettled(ctx, func(afterElection bool) (e *examination, result Result, worthAnother bool) {
		e = newExamination(ctx, config)
		e.afterElection = afterElection
		bug := cluster.Catch(func() { result = e.runChecks(ctx) })
		e.abort = cmp.Or(bug, e.abort)
		return e, result, e.abort == nil && e.unfit == nil && !e.heardNoServer()
	})

	d := report.Diagnosis{Pool: config.Pool, Log: e.quotedLog}
	if e.abort != nil {
		d.Reason, result = e.abort.Reason, aborted(e.abort)
	} else if e.unfit == nil {
		e.adviseRecovery(ctx, result.Findings)
	}
	switch {
	case e.abort != nil, e.busy && !result.Has(report.CodeAgentUnreachable):
	case e.apiFailure != nil:
		d.Reason = e.apiFailure.Reason
	default:
		d.Agent = e.agentReport()
	}
	d.Findings, d.Checks, d.Unchecked = result.GravestFirst(), orEmpty(result.Checks), orEmpty(result.unchecked())
	d.ElapsedSeconds = cluster.SecondsSince(began)
	return d.Muting()
}

func (e *examination) runChecks(ctx context.Context) (result Result) {
	e.identify(ctx)
	if e.unfit != nil {
		result = e.checkAgent(ctx)
	} else {
		e.readOwnMembers(ctx)
		stopPings, whyNot := e.prober.StartPings()
		defer stopPings()
		e.noPings = whyNot

		run := func(ctx context.Context, check func(*examination, context.Context) Result) Result {
			return check(e, ctx)
		}
		result.Add(cluster.Each(ctx, doctorChecks, run)...)
		result.hideSymptoms()
		e.explainByLog(result.Findings)
		e.abort = e.targets().badInput
	}
	if result.Broken() && e.log() != nil && len(e.log().Lines) > 0 {
		e.quotedLog = e.log()
	}
	return result
}

func (e *examination) agentReport() *report.AgentReport {
	var raft cluster.Raft
	if e.unfit == nil && e.probed().cluster.Status != nil {
		raft = *e.probed().cluster.Status
	}
	agent := cluster.NewAgentReport(&e.self, e.Pool, raft)
	agent.GossipKey = e.keySource
	return agent
}
