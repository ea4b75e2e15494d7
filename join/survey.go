package join

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
)

// SurveyConfig says where a [Survey] starts. It needs Targets or an Agent.
type SurveyConfig struct {
	Pool    Pool
	Targets []discover.Target
	// Agent, if set, is asked for its gossip port and its keyring. With no
	// targets, the survey starts from it and its retry_join.
	Agent Agent
	// Port is for targets without one. Zero means the agent's, or else the usual one.
	Port uint16
	// GossipKeyFile holds a base64 key or a Consul keyring.
	GossipKeyFile string
	// Configured and Node are from an agent's files, and Node is nil where none
	// were read. Without them, servers that use TLS are not asked about Raft.
	Configured Configured
	Node       *NodeSettings

	// Reach pings every alive member, at most [SurveyPingRate] a second, and has
	// each server probe each other server of its pool.
	Reach bool
	// OnProgress, if set, is called often, one call at a time, and must be quick.
	OnProgress func(SurveyProgress)

	Resolver Resolver // nil means a zero discover.Resolver
}

// SurveyProgress counts a survey's looks, calls and probes. Total grows as it finds members.
type SurveyProgress struct{ Done, Total int }

// Survey shows the pools that the targets lead to, as they look from this host.
// It needs no agent and no token, never joins, and never makes two pools aware
// of each other. What ctx cuts short is skipped.
func Survey(ctx context.Context, config SurveyConfig) SurveyReport {
	began := time.Now()
	if deadline, has := ctx.Deadline(); has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(wrapUp, time.Until(deadline)/10)))
		defer cancel()
	}
	s := newSurveyor(config)
	report := SurveyReport{Pool: config.Pool, Pools: []PoolReport{}}
	var result diagnose.Result
	var abort *cluster.Error
	bug := cluster.Catch(func() {
		if abort = s.gather(ctx); abort == nil {
			report.Pools, result = s.poolReports(), s.facts.Findings(began)
		}
	})
	if abort = cmp.Or(bug, abort); abort != nil {
		report.Reason, result = abort.Reason, diagnose.Result{Findings: []cluster.Finding{diagnose.Failure(abort, "consul-join")}}
	}

	report.Healthy, report.Warnings = !result.Broken(), append([]string{}, s.warnings...)
	report.Findings, report.Checks = exportedFindings(result.GravestFirst()), exportedChecks(result.Checks)
	report.Message = cluster.Count(len(report.Pools), "pool", "pools") + "; " + Diagnosis{Findings: report.Findings, Checks: report.Checks}.tally()
	if abort != nil {
		report.Message = abort.Message
	}
	report.ElapsedSeconds = secondsSince(began)
	return report
}

// surveyor gathers the facts of a survey.
type surveyor struct {
	config SurveyConfig
	prober prober
	agents Gossip // the agent's part in the pool, if it gave its account
	pace   *pace

	facts    diagnose.Survey
	warnings []string
}

func newSurveyor(config SurveyConfig) *surveyor {
	if config.Resolver == nil {
		config.Resolver = &discover.Resolver{}
	}
	s := &surveyor{config: config, pace: newPace(config.OnProgress), facts: diagnose.Survey{Kind: config.Pool}}
	s.prober.rpc = rpcAccess{RPCSettings: config.Configured.RPC, known: config.Node != nil, autoTLS: config.Node != nil && config.Node.AutoTLS && !config.Node.Server}
	return s
}

func (s *surveyor) gather(ctx context.Context) *cluster.Error {
	port, err := s.start(ctx)
	if err != nil {
		return err
	}
	reader := s.newPoolReader(ctx)
	defer reader.looker.Close()
	if err := reader.readTargets(ctx, port); err != nil {
		return err
	}
	answers := map[Member]cluster.ServerAnswer{}
	s.askServers(ctx, answers)
	if reader.readMissingPeers(ctx) {
		s.askServers(ctx, answers)
	}
	s.facts.Sort()
	s.reach(ctx)
	return nil
}

// askServers asks those alive servers that have yet to answer, and gives each pool its own answers.
func (s *surveyor) askServers(ctx context.Context, answers map[Member]cluster.ServerAnswer) {
	var unasked []Member
	for _, pool := range s.facts.Pools {
		for _, server := range aliveServers(pool.Members) {
			if _, asked := answers[server]; !asked {
				unasked = append(unasked, server)
			}
		}
	}
	fresh := make([]cluster.ServerAnswer, len(unasked))
	s.pace.run(ctx, len(unasked), func(i int) { fresh[i] = s.prober.ask(ctx, unasked[i]) })
	for i, server := range unasked {
		if fresh[i].Outcome == cluster.RPCUntried {
			fresh[i] = cluster.ServerAnswer{Server: server, Cause: "time ran out"}
		}
		answers[server] = fresh[i]
	}
	for _, pool := range s.facts.Pools {
		pool.Answers = nil
		for _, server := range aliveServers(pool.Members) {
			pool.Answers = append(pool.Answers, answers[server])
		}
	}
}
