package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

// clearToStart is the preflight of run. It gives the agent's command line, or
// else the code to exit with.
func (in *invocation) clearToStart(log *slog.Logger) (argv []string, exitCode int) {
	typed, _ := discover.Parse(slices.Concat(in.operands, in.targetText)...) // the watcher has checked them
	ctx, stopListening := untilSignal()
	defer stopListening()
	ctx, cancel := in.withTimeout(ctx)
	defer cancel()

	f := in.fly(ctx, preflightTimeout, typed)
	f.log(ctx, log)
	if f.lacksServers() {
		log.Warn("waiting for a target to resolve", "message", "an agent with auto_encrypt can't start without the address of a server")
		for pause := join.DefaultBackoffMin; f.lacksServers() && ctx.Err() == nil; pause = min(2*pause, join.DefaultBackoffMax) {
			select {
			case <-time.After(pause):
				f = in.fly(ctx, preflightTimeout, typed)
			case <-ctx.Done():
			}
		}
		f.log(ctx, log)
	}

	timedOut := ctx.Err() != nil
	switch caught := stopListening(); {
	case caught != 0:
		return nil, exitBySignal + int(caught)
	case !f.Clear:
		log.Error("not starting the program", "message", f.Message)
		return nil, f.ExitCode()
	case timedOut:
		log.Error("not starting the program", "message", "--timeout passed before a target resolved and was vetted")
		return nil, join.ReasonUnresolved.ExitCode()
	}
	argv = f.programWithServers(in)
	if len(argv) > len(in.program) {
		log.Info("giving the agent its servers", "addresses", spaced(f.Addresses))
	} else if f.needsServers(in) {
		log.Warn("the agent gets no addresses",
			"message", "the program is not consul agent; have it run consul-join preflight --write")
	}
	return argv, 0
}

// needsServers is true for an agent that gets its certificate from a server, and so can't be joined from outside.
func (f *flight) needsServers(in *invocation) bool {
	return len(f.Addresses) > 0 && f.profile.RPC.AutoTLS && in.writeFile == ""
}

func (f *flight) programWithServers(in *invocation) []string {
	if !f.needsServers(in) || f.profile.Source != agent.Program {
		return in.program
	}
	return slices.Concat(in.program, []string{"-hcl=" + f.joinFile().HCL()})
}

// lacksServers reports whether the agent would start in vain, where a later try may find an address.
func (f *flight) lacksServers() bool {
	unresolved := slices.ContainsFunc(f.Findings, func(finding join.Finding) bool { return finding.Code == join.ReasonUnresolved })
	return f.Clear && unresolved && len(f.Addresses) == 0 && f.profile.AutoEncrypt && !f.profile.RetryJoin.IsSet() && f.profile.JoinFile == ""
}

func (f *flight) log(ctx context.Context, log *slog.Logger) {
	for _, warning := range f.Warnings {
		log.Warn("preflight", "message", warning)
	}
	for _, finding := range f.Findings {
		level := slog.LevelWarn
		if finding.Severity == join.SeverityError {
			level = slog.LevelError
		}
		log.Log(ctx, level, "preflight", "code", finding.Code, "message", finding.Message, "fix", finding.Fix)
	}
	if f.Clear && f.Vetted == 0 {
		log.Info("preflight vetted nothing", "message", f.Message)
	} else {
		log.Debug("preflight", "message", f.Message)
	}
}
