package main

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/child"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

func runCheck(in *invocation) int {
	return in.oneShot(withJoiner((*join.Joiner).Check), in.printReport)
}

func runEnsure(in *invocation) int {
	return in.oneShot(func(ctx context.Context, s *setup) (join.Report, error) {
		s.config.OnRound = in.newProgress()
		return withJoiner((*join.Joiner).Ensure)(ctx, s)
	}, in.printReport)
}

func runExplain(in *invocation) int {
	return in.oneShot(withJoiner((*join.Joiner).Explain), in.printExplanation)
}

func runResolve(in *invocation) int {
	return in.oneShot(withJoiner((*join.Joiner).Resolve), in.printAddresses)
}

// task is the work of a command that ends by itself.
type task func(context.Context, *setup) (join.Report, error)

func withJoiner(method func(*join.Joiner, context.Context) join.Report) task {
	return func(ctx context.Context, s *setup) (join.Report, error) {
		joiner, err := join.NewContext(ctx, s.config)
		if err != nil {
			return join.Report{}, err
		}
		return method(joiner, ctx), nil
	}
}

// oneShot runs a task under --timeout, prints its report, and hands over to
// the program if there is one.
func (in *invocation) oneShot(work task, show func(join.Report, *setup)) int {
	ctx, stopListening := untilSignal(in.timeout)
	defer stopListening()
	report, s, err := in.workOnAgent(ctx, work)
	if err != nil {
		return in.fail(err)
	}
	// Missing evidence is worth a word only where it may have decided something.
	if report.Err() != nil || !report.Confirmed && in.command.id&applyRule != 0 || in.command.id == cmdExplain {
		report.Warnings = append(report.Warnings, s.profile.Lost()...)
	}
	report.Warnings = append(report.Warnings, s.warnings...)

	exitCode := report.Reason.ExitCode()
	if caught := stopListening(); caught != 0 {
		exitCode = exitBySignal + int(caught)
		if report.Err() != nil {
			report.Reason = join.ReasonInterrupted
		}
	}
	in.stderr.clearLive()
	show(report, s)
	if exitCode != 0 || in.program == nil || errors.Is(in.stdout.failure, syscall.EPIPE) {
		return exitCode
	}
	return in.become(in.program)
}

// become hands over to a program, and returns only if it can't be started.
func (in *invocation) become(argv []string) int {
	in.sink.Flush()
	exitCode, err := child.Become(argv)
	if startErr, failed := errors.AsType[*child.StartError](err); failed {
		in.stderr.line(in.stderr.paint(red, "consul-join:"), startErr.Error())
	}
	return exitCode
}

// workOnAgent starts over when the agent starts or restarts, since only then are its flags known.
func (in *invocation) workOnAgent(ctx context.Context, work task) (join.Report, *setup, error) {
	for changed := false; ; {
		s, err := in.newSetup(ctx)
		if err != nil {
			return join.Report{}, nil, err
		}
		try, stop := context.WithCancel(ctx)
		awaits := in.command.id&awaitAgent != 0
		if awaits {
			go stopOnceReplaced(try, s.followed, stop)
		}
		report, err := work(try, s)
		cutShort := try.Err() != nil
		stop()
		changed = changed || report.Changed
		if err != nil || report.Err() == nil || ctx.Err() != nil || !awaits || !cutShort && !s.followed.Replaced(ctx) {
			report.Changed = changed
			return report, s, err // the exit closes the connections, and sooner
		}
		s.client.Close()
	}
}

func stopOnceReplaced(ctx context.Context, profile *agent.Profile, stop context.CancelFunc) {
	const shortest, longest = 50 * time.Millisecond, time.Second
	for pause := shortest; sleep(ctx, pause); pause = min(pause+pause/8, longest) {
		if profile.Replaced(ctx) {
			stop()
		}
	}
}

func (in *invocation) printReport(report join.Report, _ *setup) {
	if in.json {
		in.stdout.json(report)
		return
	}
	in.printResult(report)
}
