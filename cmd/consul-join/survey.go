package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

func surveyCommand() *command {
	return &command{
		id: cmdSurvey, name: "survey", arguments: "[flags] [TARGET...]", timeout: time.Minute, run: runSurvey,
		summary: "Show the whole cluster from any machine, or draw it",
		details: "It reads the member list at each target and at each server, and asks the servers about Raft. " +
			"It needs no agent and no token, and never joins. " +
			fmt.Sprintf("--reach pings at most %d members a second. ", join.SurveyPingRate) +
			"It exits 0 unless a finding is an error or no member list could be read: then 1, " +
			"or 68 if no target resolves.",
		examples: []example{
			{"Is it one cluster or two, and who leads?", "consul-join survey --gossip-key-file gossip.key consul.example.com"},
			{"Who can't reach whom?", "consul-join survey --reach"},
			{"Draw it", "consul-join survey --format dot consul.example.com | dot -Tsvg > cluster.svg"},
		},
	}
}

func runSurvey(in *invocation) int {
	ctx, stopListening := untilSignal(in.timeout)
	defer stopListening()
	config, s, err := in.surveyConfig(ctx)
	if err != nil {
		return in.fail(err)
	}
	defer s.client.Close()
	var stopProgress func()
	config.OnProgress, stopProgress = in.surveyProgress()
	report := join.Survey(ctx, config)
	stopProgress()
	report.Warnings = append(report.Warnings, s.warnings...)

	switch caught := stopListening(); {
	case caught != 0:
		return in.interrupted(caught, "survey")
	case report.Reason == join.ReasonUsage, report.Reason == join.ReasonBug, report.Reason != "" && !in.json:
		return in.fail(&join.Error{Reason: report.Reason, Message: report.Message, Hint: report.Findings[0].Fix})
	}
	in.printSurvey(report)
	return report.ExitCode()
}

func (in *invocation) surveyConfig(ctx context.Context) (join.SurveyConfig, *setup, error) {
	s, err := in.newSetup(ctx)
	if err != nil {
		return join.SurveyConfig{}, nil, err
	}
	s.warnings = append(s.profile.Lost(), s.warnings...)
	config := join.SurveyConfig{
		Pool: in.pool(), Targets: s.config.Targets, Port: s.config.Port, GossipKeyFile: s.config.GossipKeyFile,
		Profile: s.profile, Resolver: s.config.Resolver, Reach: in.reach,
	}
	// This host's agent, if it has one, may have nothing to do with the targets.
	if len(config.Targets) == 0 || in.client.Address != "" || !in.hasTargets() && s.profile.Source == agent.Process {
		config.Agent = s.client
	}
	return config, s, nil
}

// surveyProgress keeps a live line on a terminal, once the survey has taken a second.
func (in *invocation) surveyProgress() (note func(join.SurveyProgress), stop func()) {
	if in.quiet || in.stderr.width == 0 {
		return nil, func() {}
	}
	var latest atomic.Pointer[join.SurveyProgress]
	var showing sync.WaitGroup
	began := time.Now()
	ctx, cancel := context.WithCancel(context.Background())
	showing.Go(func() {
		defer in.stderr.clearLive()
		for pause := time.Second; sleep(ctx, pause); pause = 200 * time.Millisecond {
			doing := "finding the targets"
			if p := latest.Load(); p != nil {
				doing = fmt.Sprintf("%d of %d probes done", p.Done, p.Total)
			}
			in.stderr.showLive(roughly(time.Since(began).Seconds()) + ": " + doing)
		}
	})
	return func(p join.SurveyProgress) { latest.Store(&p) }, func() { cancel(); showing.Wait() }
}

func (in *invocation) printSurvey(report join.SurveyReport) {
	if in.json {
		in.stdout.json(report)
		return
	}
	draw := pictures[in.format]
	if draw != nil {
		in.stdout.write(draw(report))
	}
	if in.quiet && report.Healthy {
		return
	}
	in.printWarnings(report.Warnings)
	out := in.stdout
	if in.quiet || draw != nil {
		out = in.stderr
	} else {
		for _, pool := range report.Pools {
			printPool(out, pool, report.Pool, in.verbose)
			out.line("", "")
		}
		// Checks that passed would only push the pools off the screen.
		checks := slices.DeleteFunc(slices.Clone(report.Checks), func(c join.Check) bool { return c.Result == join.CheckPassed && !in.verbose })
		if len(checks) > 0 {
			printChecks(out, checks)
			out.line("", "")
		}
	}
	printFindings(out, report.Findings)
	if report.Healthy {
		out.line(out.paint(green, "healthy:"), report.Message)
	} else {
		out.line(out.paint(red, "unhealthy:"), report.Message)
	}
}
