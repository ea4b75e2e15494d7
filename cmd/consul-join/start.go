package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/systemctl"
	"github.com/consul-join/consul-join/join/report"
)

const (
	watcherUnit = "consul-join-watch.service"
	agentUnit   = "consul.service"

	unitPollInterval = 250 * time.Millisecond
	// An agent denies an ordinary token until shortly after its own retry_join has got it in.
	denialPatience = 5 * time.Second
)

func startCommand() *command {
	return &command{
		id: cmdStart, name: "start", arguments: "[flags]", timeout: time.Minute, run: runStart,
		summary: "Start the watcher's systemd unit, and wait until it has joined the agent",
		details: "It starts " + watcherUnit + ", and with it " + agentUnit + ". Unlike systemctl start, it says why " +
			"the agent is not joined, and gives up early where waiting won't help. The watcher keeps trying after that.",
		examples: []example{{"Finish setting up a host", "consul-join start"}},
	}
}

func runStart(in *invocation) int {
	ctx, stopListening := untilSignal(in.timeout)
	defer stopListening()
	status, err := startWatcher(ctx)
	if caught := stopListening(); caught != 0 {
		return in.interrupted(caught, "wait")
	}
	if err != nil {
		return in.fail(err)
	}
	in.stdout.line("", status)
	return 0
}

// startWatcher returns the watcher's status once its unit is active.
func startWatcher(ctx context.Context) (status string, err error) {
	if err := systemctl.Start(ctx, watcherUnit); err != nil {
		return "", usageError("start needs root, systemd, consul.service and consul-join's units; "+
			"without systemd, use consul-join ensure or watch", "%v", err)
	}
	problem := report.Fail(report.CodeAgentUnreachable, "systemd did not answer in time")
	lastHopeful := time.Now()
	for ; ctx.Err() == nil; time.Sleep(unitPollInterval) {
		watcher, watcherErr := systemctl.Show(ctx, watcherUnit)
		agent, agentErr := systemctl.Show(ctx, agentUnit)
		switch {
		case errors.Join(watcherErr, agentErr) != nil:
			continue // as during a daemon-reexec
		case watcher.Active():
			return watcher.Status, nil
		case agent.Down():
			return "", whyTheAgentIsDown(ctx, agent)
		case watcher.Failed():
			return "", usageError("correct /etc/default/consul-join, and start it again",
				"%s has failed: %s", watcherUnit, watcher.LastWords(ctx))
		case watcher.Down() && agent.Active():
			// It stopped with an agent that crashed, and is not enabled, so it did not come back with it.
			_ = systemctl.Start(ctx, watcherUnit) // the next turn tries again
		}

		problem = whyNotJoined(watcher)
		needsAPerson := report.KindOf(problem.Reason) == report.Denied || report.RefusedForGood(problem.Reason)
		if !needsAPerson {
			lastHopeful = time.Now()
		} else if time.Since(lastHopeful) > denialPatience {
			break
		}
	}
	return "", problem
}

// whyNotJoined reads the watcher's status, which is "CODE: MESSAGE".
func whyNotJoined(watcher systemctl.Unit) *report.Error {
	word, message, _ := strings.Cut(watcher.Status, ": ")
	code := report.Code(word)
	if kind := report.KindOf(code); kind == report.NoReason || kind == report.Success {
		return report.Fail(report.CodeNotJoined, "%s has not reported yet", watcherUnit).
			WithHint("see what systemd is waiting for: systemctl status " + agentUnit + " " + watcherUnit)
	}
	problem := report.Fail(code, "%s (%s)", message, code)
	if code == report.CodeAccessDenied {
		// The usual next step is a flag, which the unit does not take from here.
		problem.Hint = "give the agent a recovery token: set acl.tokens.agent_recovery (agent_master before " +
			"Consul 1.11) in its configuration, and restart it; no other token works until the agent has joined"
	}
	return problem
}

// whyTheAgentIsDown reads the status that the preflight drop-in leaves, which names its finding's code.
func whyTheAgentIsDown(ctx context.Context, agent systemctl.Unit) *report.Error {
	for word := range strings.FieldsSeq(agent.Status) {
		if code := report.Code(strings.TrimSuffix(word, ":")); report.KindOf(code) == report.Refused {
			return report.Fail(code, "%s was not started: %s", agentUnit, agent.Status)
		}
	}
	return report.Fail(report.CodeAgentUnreachable, "%s has stopped: %s", agentUnit, agent.LastWords(ctx)).
		WithHint("run consul-join doctor to find out why")
}
