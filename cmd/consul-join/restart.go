package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/child"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/report"
)

func restartCommand() *command {
	return &command{
		id: cmdRestart, name: "restart", arguments: "[flags] [-- PROGRAM ARG...]", timeout: 5 * time.Minute, run: runRestart,
		summary: "Restart this host's agent with no outage",
		details: "It may be run on every server at once. It checks the agent's configuration, takes its turn, " +
			"waits until every server is healthy, hands leadership over, and runs the program: " +
			"by default, systemctl restart of the agent's unit. It exits 0 once a new agent has caught up, " +
			"78 if the next start would fail, and with the program's code if that fails.",
		examples: []example{
			{"Restart after a change of configuration, or an upgrade", "consul-join restart"},
			{"With a token that may take the lock", "consul-join restart --token-file /etc/consul.d/restart.token"},
			{"Without systemd", "consul-join restart -- rc-service consul restart"},
		},
	}
}

func runRestart(in *invocation) int {
	ctx, stopListening := untilSignal(in.timeout)
	defer stopListening()
	config, err := in.restartConfig(ctx)
	if missing, isProgram := errors.AsType[*child.StartError](err); isProgram {
		in.fail(usageError("name a program that restarts the agent", "%v", missing))
		return missing.ExitCode()
	} else if err != nil {
		return in.fail(err)
	}
	progress := &restartProgress{in: in}
	config.OnProgress = progress.show
	result := join.Restart(ctx, config)

	exitCode := result.ExitCode()
	if caught := stopListening(); caught != 0 && !result.Restarted {
		result.Reason, exitCode = report.CodeInterrupted, exitBySignal+int(caught)
	}
	in.stderr.clearLive()
	if in.json {
		in.stdout.json(result)
	} else if !in.quiet || !result.Restarted {
		progress.showWarnings(result)
		in.printRestart(result)
	}
	return exitCode
}

func (in *invocation) restartConfig(ctx context.Context) (config join.RestartConfig, err error) {
	config.NoLock = !in.lock
	config.Profile, err = agent.Find(ctx, in.findOptions())
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return config, badConfiguration(err)
	case err != nil: // Consul could not read it either
		return config, report.Fail(report.CodeStartRefused, "%v", err)
	}
	config.Client, err = in.clientOverrides(&setup{profile: config.Profile})
	if err != nil || in.program == nil {
		return config, err
	}
	stdout := os.Stdout
	if in.json {
		stdout = os.Stderr
	}
	config.Program = func(ctx context.Context) error {
		in.stderr.clearLive()
		in.sink.Flush()
		return child.Run(ctx, in.program, stdout)
	}
	return config, child.Check(in.program)
}

// restartProgress shows a live line on a terminal, and elsewhere a line for each change.
type restartProgress struct {
	in            *invocation
	shown         string
	warningsShown int
}

func (p *restartProgress) show(now report.RestartResult) {
	in := p.in
	if in.quiet {
		return
	}
	p.showWarnings(now) // what a step will cost is said before it
	line := fmt.Sprintf("%s: %s", roughly(now.ElapsedSeconds), now.Message)
	if in.stderr.width > 0 && !in.verbose {
		in.stderr.showLive(line)
	} else if now.Message != p.shown {
		in.stderr.line("", line)
	}
	p.shown = now.Message
}

func (p *restartProgress) showWarnings(now report.RestartResult) {
	p.in.printWarnings(now.Warnings[p.warningsShown:])
	p.warningsShown = len(now.Warnings)
}

func (in *invocation) printRestart(result report.RestartResult) {
	out := in.stdout
	if in.quiet {
		out = in.stderr
	}
	for _, finding := range result.Findings {
		if finding.Message != result.Message {
			printFinding(in.stderr, finding)
		}
	}
	took := " after " + roughly(result.ElapsedSeconds) + ":"
	switch {
	case result.Restarted:
		out.line(out.paint(green, "restarted"+took), result.Message)
		return
	case result.Changed:
		out.line(out.paint(red, "restart unfinished"+took), result.Message)
	case result.Reason == report.CodeConditionUnmet:
		out.line(out.paint(red, "not restarted"+took), result.Message)
	default:
		out.line(out.paint(red, "not restarted:"), result.Message)
	}
	printHint(out, result.Hint)
}
