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
	"github.com/consul-join/consul-join/join/report"
)

// SurveyConfig is join.SurveyConfig, which explains its fields.
type SurveyConfig struct {
	round.Config
	Node       *cluster.NodeSettings
	Reach      bool
	OnProgress func(report.SurveyProgress)
}

// Survey shows the pools that the targets lead to, as join.Survey describes.
func Survey(ctx context.Context, config SurveyConfig) report.SurveyReport {
	began := time.Now()
	ctx, cancel := cluster.WithWrapUp(ctx)
	defer cancel()
	s, result := lookAgain(ctx, func() (s *surveyor, result diagnose.Result, worthAnother bool) {
		s = newSurveyor(config)
		bug := cluster.Catch(func() {
			if s.abort = s.gather(ctx); s.abort == nil {
				s.pools, result = s.poolReports(), s.facts.Findings(began)
				result.Add(s.callAcross(ctx))
				s.adviseRecovery(ctx, result.Findings)
			}
		})
		s.abort = cmp.Or(bug, s.abort)
		return s, result, s.abort == nil && len(s.facts.Pools) > 0
	})
	outcome, abort := report.SurveyReport{Pool: config.Pool, Pools: orEmpty(s.pools)}, s.abort
	if abort != nil {
		outcome.Reason, result = abort.Reason, aborted(abort)
	}
	outcome.Healthy, outcome.Warnings = !result.Broken(), orEmpty(s.warnings)
	outcome.Findings, outcome.Checks = orEmpty(result.GravestFirst()), orEmpty(result.Checks)
	outcome.Message = cluster.Count(len(outcome.Pools), "pool", "pools") + "; " + report.Tally(outcome.Findings, outcome.Checks)
	if abort != nil {
		outcome.Message = abort.Message
	}
	outcome.ElapsedSeconds = cluster.SecondsSince(began)
	return outcome
}

// surveyor gathers the facts of a survey.
type surveyor struct {
	config SurveyConfig
	prober probe.Prober
	agent  cluster.Self // if it gave its account
	pace   *pace

	facts    diagnose.Survey
	warnings []string
	pools    []report.PoolReport
	abort    *report.Error // there was nowhere to start from, or a bug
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

func (s *surveyor) gather(ctx context.Context) *report.Error {
	port, err := s.start(ctx)
	if err != nil {
		return err
	}
	reader := s.newPoolReader(ctx)
	defer reader.close()
	if err := reader.readTargets(ctx, port); err != nil {
		return err
	}
	if reader.askServers(ctx); reader.readMissingPeers(ctx) {
		reader.askServers(ctx)
	}
	reader.addOwnRaft(&s.agent)
	s.facts.Sort()
	s.reach(ctx)
	return nil
}
