package main

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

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

// passingTime outlasts an election, and the restart of a server.
const passingTime = 10 * time.Second

// outages are the findings that those routine events never bring. Any other must last that long to be logged.
var outages = []join.Code{"quorum_lost", "no_servers"}

// roundLog logs a round only where it differs from the last that was logged.
type roundLog struct {
	log *slog.Logger
	// awaitingAgent is set while the agent that run started has yet to answer.
	awaitingAgent bool

	state     string
	joined    bool
	electing  time.Time // since when it has had no leader
	warnings  []string
	findings  map[join.Code]string    // the message of each that was logged, until it is over
	firstSeen map[join.Code]time.Time // of each since the agent last had a leader without it
}

func (c *roundLog) record(report join.Report) {
	c.awaitingAgent = c.awaitingAgent && report.Reason == join.ReasonAgentUnreachable
	attributes := []slog.Attr{
		slog.String("reason", string(report.Reason)),
		slog.String("pool", report.Pool.String()),
		slog.String("message", logMessage(report)),
	}

	// While joined the message follows the leader, which is no news of ours.
	level, event, state := slog.LevelInfo, "joined", string(report.Reason)
	switch {
	case report.Reason == join.ReasonNotReady:
		level, event = slog.LevelWarn, "not ready"
		attributes = append(attributes, slog.Bool("changed", report.Changed), slog.String("next", report.Hint))
	case report.Joined:
		attributes = append(attributes, slog.Bool("changed", report.Changed))
		if has(report.Findings, "no_servers") {
			level = slog.LevelWarn
		}
	case c.awaitingAgent:
		event = "waiting for the agent"
	default:
		level, event, state = slog.LevelWarn, "not joined", state+summaryLine(report)
		attributes = append(attributes, slog.String("next", report.Hint))
	}
	// A finding under the round's own reason only repeats it.
	repeats := func(f join.Finding) bool { return f.Code == report.Reason }
	findings := slices.DeleteFunc(slices.Clone(report.Findings), repeats)
	due := c.due(findings, report.Ready)
	if report.Ready {
		c.electing = time.Time{}
	} else if c.electing.IsZero() {
		c.electing = time.Now()
	}
	routine := c.joined && report.Joined && time.Since(c.electing) < passingTime && len(due) == 0
	if (routine || state == c.state) && !report.Changed {
		level = slog.LevelDebug
	}
	c.log.LogAttrs(context.Background(), level, event, attributes...)
	if routine {
		return
	}
	c.state, c.joined = state, report.Joined

	for _, f := range due {
		c.findings[f.Code] = f.Message
		c.log.Warn("finding", "code", f.Code, "severity", f.Severity, "message", f.Message, "next", f.Fix)
	}
	for _, warning := range report.Warnings {
		if !slices.Contains(c.warnings, warning) {
			c.warnings = append(c.warnings, warning)
			c.log.Warn("warning", "message", warning)
		}
	}
	if report.Ready {
		c.recordRecovery(report)
	}
	c.warnings = c.warnings[max(0, len(c.warnings)-max(maxOpenWarnings, len(report.Warnings))):]
}

// logMessage starts with what the line's msg says. What else is wrong with a joined agent gets a line of its own.
func logMessage(report join.Report) string {
	if report.Joined {
		return report.Message
	}
	return summaryLine(report)
}

// maxOpenWarnings bounds those that await a recovery, since one may quote a port that changes.
const maxOpenWarnings = 100

// due gives the findings that are to be logged now.
func (c *roundLog) due(findings []join.Finding, ready bool) (due []join.Finding) {
	if c.findings == nil {
		c.findings, c.firstSeen = map[join.Code]string{}, map[join.Code]time.Time{}
	}
	maps.DeleteFunc(c.firstSeen, func(code join.Code, _ time.Time) bool { return ready && !has(findings, code) })
	for _, f := range findings {
		if c.firstSeen[f.Code].IsZero() {
			c.firstSeen[f.Code] = time.Now()
		}
		_, logged := c.findings[f.Code]
		if !logged && (slices.Contains(outages, f.Code) || time.Since(c.firstSeen[f.Code]) >= passingTime) {
			due = append(due, f)
		}
	}
	return due
}

// recordRecovery is for an agent that has a leader. Without one, a symptom that goes may have given way to worse.
func (c *roundLog) recordRecovery(report join.Report) {
	now := "this problem is over; " + report.Message
	for _, code := range slices.Sorted(maps.Keys(c.findings)) {
		if !has(report.Findings, code) {
			c.log.Info("resolved", "code", code, "message", now, "was", c.findings[code])
			delete(c.findings, code)
		}
	}
	for _, warning := range c.warnings {
		if !slices.Contains(report.Warnings, warning) {
			c.log.Info("resolved", "message", now, "was", warning)
		}
	}
	c.warnings = slices.Clone(report.Warnings)
}

func has(findings []join.Finding, code join.Code) bool {
	return slices.ContainsFunc(findings, func(f join.Finding) bool { return f.Code == code })
}
