// Package restart restarts this host's agent without an outage, even if every server does so at once.
//
// Two things keep a second server from stopping. The lock covers the time until the agent stops. It can be
// lost after that, since autopilot removes a stopped server and its session with it. From then on the gate
// covers: the next server takes the lock, and finds that the cluster is not whole.
package restart

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/await"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

const pollPause = 100 * time.Millisecond

// Config is join.RestartConfig, which explains its fields.
type Config struct {
	Profile    *agent.Profile
	Connect    func(context.Context, *agent.Profile) (*consulapi.Client, error)
	Program    func(context.Context) error
	NoLock     bool
	OnProgress func(report.RestartResult)
}

type restart struct {
	Config
	began  time.Time
	result report.RestartResult

	// agent is the one that runs, or ran last.
	agent *localAgent
	// next is the agent as it will start.
	next *agent.Profile
	// mostVoters is the most that this run has seen the cluster have. Those that it has lost since are awaited.
	mostVoters int
	turn       *turn // nil unless it was asked for
}

// Run restarts the agent, as join.Restart describes.
func Run(ctx context.Context, config Config) report.RestartResult {
	r := &restart{Config: config, began: time.Now()}
	r.result.Step = report.StepCheck
	r.result.Warnings, r.result.Findings = []string{}, []report.Finding{}
	var failure *report.Error
	bug := cluster.Catch(func() {
		defer r.cleanUp(ctx)
		failure = r.run(ctx)
	})

	outcome := cmp.Or(bug, failure)
	if outcome == nil {
		outcome = report.Fail(report.CodeRestarted, "%s", r.result.Message)
		r.result.Restarted = true
	}
	r.result.Reason, r.result.Message, r.result.Hint = outcome.Reason, outcome.Message, outcome.Report().Hint
	r.result.ElapsedSeconds = cluster.SecondsSince(r.began)
	return r.result
}

func (r *restart) run(ctx context.Context) *report.Error {
	if err := r.checkRequest(ctx); err != nil {
		return err
	}
	for ready := false; !ready; {
		if err := r.checkNextStart(ctx); err != nil {
			return err
		}
		if !r.agent.hasPeersToWaitFor() {
			break
		}
		if err := r.awaitSafeMoment(ctx); err != nil {
			return err
		}
		// That wait may have been long, and what was true before it may be so no more.
		ready = r.checkStillHolds() && (r.NoLock || r.turn.isHeld(ctx))
	}
	stopped, stopWatching := r.agent.watchForStop(ctx)
	defer stopWatching()
	if err := r.runProgram(ctx); err != nil {
		return err
	}
	return r.awaitNewAgent(ctx, stopped)
}

func (r *restart) checkRequest(ctx context.Context) *report.Error {
	if err := r.Profile.CheckOnThisHost(ctx); err != nil {
		return report.AsFailure(err, report.CodeUsage)
	}
	if rivals := r.Profile.Rivals; len(rivals) > 0 {
		return report.Fail(report.CodeUsage, "several agents are running: %s", strings.Join(rivals, ", ")).
			WithHint("choose one with the Address option")
	}
	if _, err := exec.LookPath("systemctl"); err != nil && r.Program == nil {
		return report.Fail(report.CodeUsage, "there is no systemctl to restart the agent with").
			WithHint("name a program that restarts it")
	}
	return nil
}

func (r *restart) awaitSafeMoment(ctx context.Context) *report.Error {
	r.mostVoters = max(r.mostVoters, len(r.agent.self.Voters()))
	if !r.NoLock {
		if err := r.takeTurn(ctx); err != nil {
			return err
		}
	}
	if err := r.awaitWholeCluster(ctx); err != nil {
		return err
	}
	return r.handOverLeadership(ctx)
}

func (r *restart) awaitWholeCluster(ctx context.Context) *report.Error {
	r.begin(report.StepGate, "waiting for every server to be healthy")
	return r.await(ctx, await.Condition{Whole: true, SafeToStop: true, Voters: r.mostVoters})
}

// await waits for a condition of the agent's cluster, and shows what is missing.
func (r *restart) await(ctx context.Context, condition await.Condition) *report.Error {
	config := r.agent.awaitConfig()
	config.OnPoll = func(poll report.Report) {
		if !poll.Joined {
			r.show(poll.Message)
		}
	}
	last := await.Wait(ctx, config, condition)
	r.result.Agent = cmp.Or(last.Agent, r.result.Agent)
	switch {
	case last.Joined:
		return nil
	case cluster.Expired(ctx):
		return r.outOfTime(last.Hint)
	}
	return report.Fail(last.Reason, "%s", last.Message).WithHint(last.Hint)
}

func (r *restart) cleanUp(ctx context.Context) {
	if r.turn != nil {
		r.releaseTurn(ctx)
	}
	if r.agent != nil {
		r.agent.api.Close()
	}
}

func (r *restart) begin(step report.RestartStep, message string) {
	r.result.Step = step
	r.show(message)
}

// show says what the restart is doing, or waiting for.
func (r *restart) show(message string) {
	r.result.Message, r.result.ElapsedSeconds = message, cluster.SecondsSince(r.began)
	if r.OnProgress != nil {
		r.OnProgress(r.result)
	}
}

func (r *restart) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
}

// outOfTime ends the restart with what it last waited for.
func (r *restart) outOfTime(hint string) *report.Error {
	return report.Fail(report.CodeConditionUnmet, "%s", r.result.Message).WithHint(hint)
}
