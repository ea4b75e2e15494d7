package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/consul-join/consul-join/internal/filestate"
	"github.com/consul-join/consul-join/join"
)

const lastAnswerLimit = 3 * time.Second

// reloader makes a new set-up when the agent restarts, or its configuration, its stored tokens or a TLS file changes.
// Token and key files need none: they are read each time they are used.
type reloader struct {
	in      *invocation
	log     *slog.Logger
	onRound func(join.Report)

	current  *setup
	tlsPrint string
}

func (r *reloader) load(ctx context.Context) (*join.Config, error) {
	s, err := r.in.newSetup(ctx)
	if err != nil {
		return nil, err
	}
	return r.use(s), nil
}

func (r *reloader) use(s *setup) *join.Config {
	if r.current != nil {
		r.current.client.Close()
	}
	r.current, r.tlsPrint = s, filestate.Fingerprint(s.tlsFiles...)
	for _, warning := range append(s.profile.Lost(), s.warnings...) {
		r.log.Warn(warning)
	}
	s.config.OnRound = r.onRound
	return &s.config
}

// reload returns nil when nothing has changed. After a failure it tries again each time.
func (r *reloader) reload(ctx context.Context) (*join.Config, error) {
	old := r.current.followed
	replaced := old.Replaced(ctx)
	if !replaced && !old.Edited() && r.tlsPrint == filestate.Fingerprint(r.current.tlsFiles...) {
		return nil, nil //nolint:nilnil // how Watch is told to carry on
	}
	profile, err := old.Again(ctx)
	if err != nil {
		return nil, badConfiguration(err)
	}
	if unread := profile.Unread; !replaced && len(unread) > len(old.Unread) {
		return nil, unread[0] // the running agent has not read that either
	}
	s, err := r.in.setupFor(ctx, profile)
	if err != nil && replaced {
		s, err = r.in.setupWithout(ctx, profile, err)
	}
	if err != nil {
		return nil, err
	}
	if replaced {
		r.log.Debug("following the agent", "pid", profile.PID)
	} else {
		r.log.Info("read the changed configuration")
	}
	return r.use(s), nil
}

// close waits a little for the agent's last answers, since it may be leaving.
func (r *reloader) close() {
	ctx, cancel := context.WithTimeout(context.Background(), lastAnswerLimit)
	defer cancel()
	r.current.client.Shutdown(ctx)
}
