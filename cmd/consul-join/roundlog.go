package main

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/safetext"
	"github.com/consul-join/consul-join/join"
)

func (in *invocation) newLogger() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	switch {
	case in.quiet:
		options.Level = slog.LevelWarn
	case in.verbose:
		options.Level = slog.LevelDebug
	}
	logTo := func(out io.Writer) *slog.Logger {
		if in.json {
			return slog.New(slog.NewJSONHandler(safetext.Writer{To: out}, options))
		}
		return slog.New(slog.NewTextHandler(safetext.Writer{To: out}, options))
	}
	if in.sink != nil {
		in.sink.SetLossNote(func(lost int) string {
			var line strings.Builder
			logTo(&line).Warn("dropped lines that nothing read", "lines", lost)
			return line.String()
		})
	}
	return logTo(in.stderr)
}

// roundLog logs a round only where it differs from the one before.
type roundLog struct {
	log *slog.Logger
	// awaitingAgent is set while the agent that run started has yet to answer.
	awaitingAgent bool

	state    string
	warnings []string
}

func (c *roundLog) record(report join.Report) {
	c.awaitingAgent = c.awaitingAgent && report.Reason == join.ReasonAgentUnreachable
	attributes := []slog.Attr{
		slog.String("reason", string(report.Reason)),
		slog.String("pool", report.Pool.String()),
		slog.String("message", standing(report)),
	}

	// While joined the message follows the leader, which is no news of ours.
	level, event, state := slog.LevelInfo, "joined", string(report.Reason)
	switch {
	case report.Reason == join.ReasonNotReady:
		level, event = slog.LevelWarn, "not ready"
		for _, finding := range report.Findings {
			state += string(finding.Code) // and not the message, which may quote a port that changes
		}
		attributes = append(attributes, slog.Bool("changed", report.Changed), slog.String("next", report.Hint))
	case report.Joined:
		attributes = append(attributes, slog.Bool("changed", report.Changed))
	case c.awaitingAgent:
		event = "waiting for the agent"
	default:
		level, event, state = slog.LevelWarn, "not joined", state+standing(report)
		attributes = append(attributes, slog.String("next", report.Hint))
	}
	if state == c.state && !report.Changed {
		level = slog.LevelDebug
	}
	c.log.LogAttrs(context.Background(), level, event, attributes...)

	for _, warning := range report.Warnings {
		if !slices.Contains(c.warnings, warning) {
			c.log.Warn("warning", "message", warning)
		}
	}
	for _, warning := range c.warnings {
		if report.Joined && !slices.Contains(report.Warnings, warning) {
			c.log.Info("no longer so", "message", warning)
		}
	}
	c.state, c.warnings = state, report.Warnings
}
