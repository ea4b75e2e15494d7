package main

import (
	"context"
	"errors"
	"syscall"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/child"
	"github.com/consul-join/consul-join/join"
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
	ctx, stopListening := untilSignal()
	defer stopListening()
	ctx, cancel := in.withTimeout(ctx)
	defer cancel()

	passedOver := in.findConfigIfAsked(ctx)
	s, err := in.newSetup(ctx)
	if err != nil {
		return in.fail(err)
	}
	defer s.client.Close()
	report, err := work(ctx, s)
	if err != nil {
		return in.fail(err)
	}
	report.Warnings = append(report.Warnings, append(passedOver, s.warnings...)...)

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

	in.sink.Flush()
	exitCode, err = child.Become(in.program)
	if startErr, failed := errors.AsType[*child.StartError](err); failed {
		in.stderr.line(in.stderr.paint(red, "consul-join:"), startErr.Error())
	}
	return exitCode
}

func (in *invocation) printReport(report join.Report, _ *setup) {
	if in.json {
		in.stdout.json(report)
		return
	}
	in.printResult(report)
}
