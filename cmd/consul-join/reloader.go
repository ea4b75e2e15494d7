package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/consul-join/consul-join/internal/filestate"
	"github.com/consul-join/consul-join/internal/textfile"
	"github.com/consul-join/consul-join/join"
)

const lastAnswerLimit = 3 * time.Second

// reloader makes a new set-up when the agent restarts, or its configuration, its stored tokens or a TLS file changes.
// Token and key files need none: they are read each time they are used.
type reloader struct {
	in      *invocation
	log     *slog.Logger
	onRound func(join.Report)

	current *setup
	// looking is set while a look for changes has not ended, as on a dead mount.
	looking chan changes
}

// changes is what a look found. Both are nil if nothing has changed.
type changes struct {
	setup *setup
	err   error
}

var errFilesStalled = errors.New("the agent's configuration can't be read, because its disk or mount does not answer")

func (r *reloader) load(ctx context.Context) (*join.Config, error) {
	s, err := r.in.newSetup(ctx)
	if err != nil {
		return nil, err
	}
	s.tlsFingerprint = filestate.Fingerprint(s.tlsFiles...)
	return r.use(s), nil
}

func (r *reloader) use(s *setup) *join.Config {
	if r.current != nil {
		r.current.client.Close()
	}
	r.current = s
	for _, warning := range append(s.profile.Lost(), s.warnings...) {
		r.log.Warn(warning)
	}
	s.config.OnRound = r.onRound
	return &s.config
}

// reload returns nil when nothing has changed. After a failure it tries again each time.
// A look that hangs holds up one round, and is left running beside the later ones.
func (r *reloader) reload(ctx context.Context) (*join.Config, error) {
	patience := time.Millisecond
	if r.looking == nil {
		patience, r.looking = textfile.Patience, make(chan changes, 1)
		go r.lookForChanges(ctx, r.current, r.looking)
	}
	select {
	case found := <-r.looking:
		r.looking = nil
		if found.setup == nil {
			return nil, found.err
		}
		return r.use(found.setup), nil
	case <-time.After(patience):
		return nil, errFilesStalled
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *reloader) lookForChanges(ctx context.Context, current *setup, result chan<- changes) {
	defer onPanic(func(bug *join.Error) { result <- changes{err: bug} })
	s, err := r.changedSetup(ctx, current)
	result <- changes{s, err}
}

func (r *reloader) changedSetup(ctx context.Context, current *setup) (*setup, error) {
	old := current.followed
	replaced := old.Replaced(ctx)
	if !replaced && !old.Edited() && current.tlsFingerprint == filestate.Fingerprint(current.tlsFiles...) {
		return nil, nil //nolint:nilnil // nothing has changed
	}
	profile, err := old.Again(ctx)
	if err != nil {
		return nil, badConfiguration(err)
	}
	if !replaced && len(profile.Unread) > len(old.Unread) {
		return nil, profile.Unread[0] // the running agent has not read that either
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
	s.tlsFingerprint = filestate.Fingerprint(s.tlsFiles...)
	return s, nil
}

// close waits a little for the agent's last answers, since it may be leaving.
func (r *reloader) close() {
	ctx, cancel := context.WithTimeout(context.Background(), lastAnswerLimit)
	defer cancel()
	r.current.client.Shutdown(ctx)
}
