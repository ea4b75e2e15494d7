package main

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/monitor"
	"github.com/consul-join/consul-join/join"
)

// watcher is the loop that watch and run share, with everything that listens to it.
type watcher struct {
	joiner   *join.Joiner
	reloader *reloader
	log      *slog.Logger
	changes  roundLog
	health   *monitor.Health
	systemd  *monitor.Systemd
	server   *monitor.Server // nil without --listen
	// onRound, if set, hears of each round after everything else has.
	onRound func(join.Report)
}

// newWatcher does all that can fail through bad input, and starts nothing but the listener.
func (in *invocation) newWatcher(ctx context.Context) (*watcher, error) {
	w := &watcher{log: in.newLogger()}
	w.changes = roundLog{log: w.log, awaitingAgent: in.command.id == cmdRun}
	w.reloader = &reloader{in: in, log: w.log, onRound: w.record}
	config, err := w.reloader.load(ctx)
	if err != nil {
		return nil, err
	}
	w.joiner, err = join.NewContext(ctx, *config)
	if err != nil {
		return nil, err
	}

	longestWait := max(cmp.Or(in.interval, join.DefaultInterval), cmp.Or(in.backoffMax, join.DefaultBackoffMax), in.backoffMin)
	w.health = monitor.NewHealth(in.pool(), longestWait)
	w.systemd = monitor.NewSystemd(w.health)
	if in.listen != "" {
		w.server, err = monitor.Listen(ctx, in.listen, w.health)
		if err != nil {
			return nil, usageError("give --listen a free port on an address of this host", "%v", err)
		}
		w.log.Info("listening", "address", w.server.Addr().String())
	}
	return w, nil
}

func (w *watcher) record(report join.Report) {
	w.health.Record(report)
	if w.server != nil {
		w.server.Record(report)
	}
	w.changes.record(report)
	w.systemd.Record(report.Err() == nil, escape(summaryLine(report)))
	if w.onRound != nil {
		w.onRound(report)
	}
}

// watch runs until ctx ends, and returns the last round's report.
func (w *watcher) watch(ctx context.Context) join.Report {
	pinging, stopPings := context.WithCancel(context.WithoutCancel(ctx))
	defer stopPings()
	go w.systemd.PingWatchdog(pinging)
	return w.joiner.Watch(ctx, func() (*join.Config, error) { return w.reloader.reload(ctx) })
}

func (w *watcher) close() {
	w.reloader.close()
	if w.server != nil {
		w.server.Close()
	}
}
