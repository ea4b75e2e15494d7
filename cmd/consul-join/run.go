package main

import (
	"context"
	"errors"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/child"
	"github.com/consul-join/consul-join/join"
)

var errNeverJoined = errors.New("not joined by --timeout")

func runRun(in *invocation) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	w, err := in.newWatcher(ctx)
	if err != nil {
		return in.fail(err)
	}
	defer w.close()

	start, exitCode := in.clearToStart(w)
	if exitCode != 0 {
		return exitCode
	}
	agent, err := child.Start(start.argv, in.grace)
	if startErr, failed := errors.AsType[*child.StartError](err); failed {
		w.log.Error(startErr.Error())
		return startErr.ExitCode()
	} else if err != nil {
		return in.fail(bug(err))
	}
	exited := make(chan int, 1)
	go func() {
		exited <- agent.Wait()
		cancel(nil)
	}()
	go func() {
		// An agent that is leaving must not be joined again.
		select {
		case <-agent.Stopping():
			cancel(nil)
		case <-ctx.Done():
		}
	}()
	go wakeOn(ctx, agent.Hangups(), w)

	awaitingAPI, apiAnswered := context.WithCancel(ctx)
	defer apiAnswered()
	if start.vetting != nil && start.vetting.takesServers() {
		go in.keepServersFresh(awaitingAPI, w.log, agent, start.vetting)
	}
	stopTimeout := func() bool { return false }
	if !start.deadline.IsZero() {
		stopTimeout = time.AfterFunc(time.Until(start.deadline), func() { cancel(errNeverJoined) }).Stop
	}
	w.onRound = func(report join.Report) {
		if report.Reason != join.ReasonAgentUnreachable {
			apiAnswered()
		}
		if report.Joined {
			stopTimeout()
		}
	}

	last := w.watchOrReportBug(ctx)
	w.health.Stopping()
	w.systemd.Stopping()
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), errNeverJoined) {
		return <-exited
	}
	w.log.Error("stopping the program", "reason", last.Reason, "message", summaryLine(last), "next", last.Hint)
	agent.Stop()
	<-exited
	return max(last.Reason.ExitCode(), join.ReasonNotJoined.ExitCode())
}

// watchOrReportBug survives a panic, so that the agent is stopped in good order.
func (w *watcher) watchOrReportBug(ctx context.Context) (last join.Report) {
	defer onPanic(func(bug *join.Error) { last = bug.Report() })
	return w.watch(ctx)
}
