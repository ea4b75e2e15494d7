package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

// start is what run knows once the agent may start.
type start struct {
	argv []string
	// vetting is nil if there was no preflight.
	vetting *vetting
	// deadline is when --timeout passes, or zero. The time of the preflight does not count.
	deadline time.Time
}

// clearToStart is the preflight of run. Unless the exit code is zero, the agent must not start.
func (in *invocation) clearToStart(w *watcher) (_ start, exitCode int) {
	s := start{argv: in.program}
	// Even without a preflight, such an agent can't start without addresses.
	p := w.reloader.current.profile
	if !in.preflight && !p.AutoEncrypt && !p.AutoConfig {
		s.deadline = in.deadline()
		return s, 0
	}
	typed, _ := discover.Parse(slices.Concat(in.operands, in.targetText)...) // the watcher has checked them
	ctx, stopListening := untilSignal(noTimeout)
	defer stopListening()
	v := in.vet(ctx, join.DefaultPreflightTimeout, typed)
	v.log(ctx, w.log)
	s.deadline = in.deadline()
	if v.lacksServers() {
		w.log.Warn("waiting for a target to resolve",
			"message", "an agent with auto_encrypt or auto_config can't start without the address of a server")
		v = in.awaitServers(ctx, v, typed)
		v.log(ctx, w.log)
	}

	caught := stopListening()
	switch {
	case caught != 0:
		return s, exitBySignal + int(caught)
	case !v.Clear:
		w.log.Error("not starting the program", "message", "preflight refused the start, as logged above: "+v.Message)
		return s, v.ExitCode()
	case v.lacksServers():
		w.log.Error("not starting the program", "message", "--timeout passed before a target resolved to an address "+
			"that is safe to join; check the targets with consul-join resolve")
		return s, join.ReasonUnresolved.ExitCode()
	}
	s.argv, s.vetting = v.withServers(in.program), v
	switch {
	case !v.profile.RPC.AutoTLS || len(v.Addresses) == 0:
	case v.takesServers():
		w.log.Info("giving the agent its servers", "addresses", spaced(v.Addresses))
	default:
		w.log.Warn("the agent gets no addresses",
			"message", "the program is not consul agent, so -retry-join can't be added to it; "+
				"have it run consul-join preflight --write FILE before it starts the agent")
	}
	return s, 0
}

func (in *invocation) deadline() time.Time {
	if in.timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(in.timeout)
}

// awaitServers vets again until there is an address. --timeout ends a pause, but never cuts a vetting short.
func (in *invocation) awaitServers(ctx context.Context, v *vetting, typed []discover.Target) *vetting {
	waiting, cancel := withTimeout(ctx, in.timeout)
	defer cancel()
	for began := time.Now(); v.lacksServers() && sleep(waiting, in.pauseSince(began)); {
		v = in.vet(ctx, join.DefaultPreflightTimeout, typed)
	}
	return v
}

func (v *vetting) log(ctx context.Context, log *slog.Logger) {
	for _, warning := range v.Warnings {
		log.Warn("preflight", "message", warning)
	}
	for _, finding := range v.Findings {
		level := slog.LevelWarn
		if finding.Severity == join.SeverityError {
			level = slog.LevelError
		}
		log.Log(ctx, level, "preflight", "code", finding.Code, "message", finding.Message, "fix", finding.Fix)
	}
	if v.Clear && v.Vetted == 0 {
		log.Info("preflight could check no address", "message", v.Message)
	} else {
		log.Debug("preflight", "message", v.Message)
	}
}
