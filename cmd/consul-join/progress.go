package main

import (
	"fmt"

	"github.com/consul-join/consul-join/join"
)

// newProgress shows the rounds of ensure and wait: a live line on a terminal,
// and elsewhere a line for each change.
func (in *invocation) newProgress() func(join.Report) {
	if in.quiet {
		return nil
	}
	var shown string
	return func(report join.Report) {
		// The first round is often the last, and the result would repeat it.
		if report.Err() == nil || report.Rounds == 1 && !in.verbose {
			return
		}
		now := summaryLine(report)
		line := fmt.Sprintf("%s: %s", roughly(report.ElapsedSeconds), now)
		switch {
		case in.verbose:
			in.stderr.linef("round %d, %s", report.Rounds, line)
		case in.stderr.width > 0:
			in.stderr.showLive(line)
		case now != shown:
			in.stderr.line("", line)
		}
		shown = now
	}
}
