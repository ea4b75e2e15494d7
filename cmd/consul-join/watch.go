package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/consul-join/consul-join/join"
)

func runWatch(in *invocation) int {
	ctx, stopListening := untilSignal(in.timeout)
	defer stopListening()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	w, err := in.newWatcher(ctx)
	if err != nil {
		if stopListening() != 0 {
			return 0
		}
		return in.fail(err)
	}
	defer w.close()
	go wakeOn(ctx, hangups, w)

	// Targets that were never usable are a mistake in the set-up, not an outage.
	targetsWorked := false
	w.onRound = func(report join.Report) {
		targetsWorked = targetsWorked || len(report.Targets) > 0
		if report.Reason == join.ReasonUsage && !targetsWorked {
			cancel()
		}
	}

	last := w.watch(ctx)
	w.systemd.Stopping()
	if stopListening() != 0 {
		return 0
	}
	return last.Reason.ExitCode()
}

// wakeOn starts a round for each SIGHUP.
func wakeOn[T any](ctx context.Context, hangups <-chan T, w *watcher) {
	for {
		select {
		case <-hangups:
			w.log.Debug("SIGHUP: starting a round")
			w.joiner.Wake()
		case <-ctx.Done():
			return
		}
	}
}
