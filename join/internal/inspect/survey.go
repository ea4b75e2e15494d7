package inspect

import (
	"cmp"
	"context"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/round"
)

// SurveyConfig is join.SurveyConfig, which explains its fields.
type SurveyConfig struct {
	round.Config
	Node       *cluster.NodeSettings
	Reach      bool
	OnProgress func(SurveyProgress)
}

// SurveyProgress counts a survey's looks, calls and probes. Total grows as it finds members.
type SurveyProgress struct{ Done, Total int }

// Survey shows the pools that the targets lead to, as join.Survey describes.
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
	report.Findings, report.Checks = orEmpty(result.GravestFirst()), orEmpty(result.Checks)
	report.Message = cluster.Count(len(report.Pools), "pool", "pools") + "; " + Diagnosis{Findings: report.Findings, Checks: report.Checks}.tally()
	if abort != nil {
		report.Message = abort.Message
	}
	report.ElapsedSeconds = cluster.SecondsSince(began)
	return report
}

// surveyor gathers the facts of a survey.
type surveyor struct {
	config SurveyConfig
	prober probe.Prober
	agents cluster.Gossip // the agent's part in the pool, if it gave its account
	pace   *pace

	facts    diagnose.Survey
	warnings []string
}

func newSurveyor(config SurveyConfig) *surveyor {
	if config.Resolver == nil {
		config.Resolver = &discover.Resolver{}
	}
	if config.Network == nil {
		config.Network = probe.Host{}
	}
	s := &surveyor{config: config, pace: newPace(config.OnProgress), facts: diagnose.Survey{Kind: config.Pool}}
	s.prober.Network, s.prober.RPC = config.Network, config.Configured.Access(config.Node)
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
	answers := map[cluster.Member]cluster.ServerAnswer{}
	s.askServers(ctx, answers)
	if reader.readMissingPeers(ctx) {
		s.askServers(ctx, answers)
	}
	s.facts.Sort()
	s.reach(ctx)
	return nil
}

// askServers asks those alive servers that have yet to answer, and gives each pool its own answers.
func (s *surveyor) askServers(ctx context.Context, answers map[cluster.Member]cluster.ServerAnswer) {
	var unasked []cluster.Member
	for _, pool := range s.facts.Pools {
		for _, server := range cluster.AliveServers(pool.Members) {
			if _, asked := answers[server]; !asked {
				unasked = append(unasked, server)
			}
		}
	}
	fresh := make([]cluster.ServerAnswer, len(unasked))
	s.pace.run(ctx, len(unasked), func(i int) { fresh[i] = s.prober.Ask(ctx, unasked[i]) })
	for i, server := range unasked {
		if fresh[i].Outcome == cluster.RPCUntried {
			fresh[i] = cluster.ServerAnswer{Server: server, Cause: "time ran out"}
		}
		answers[server] = fresh[i]
	}
	for _, pool := range s.facts.Pools {
		pool.Answers = nil
		for _, server := range cluster.AliveServers(pool.Members) {
			pool.Answers = append(pool.Answers, answers[server])
		}
	}
}
