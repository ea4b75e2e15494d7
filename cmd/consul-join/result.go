package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/monitor"
	"github.com/consul-join/consul-join/join"
)

// addressesShown keeps a failure readable where a name has hundreds of addresses.
const addressesShown = 12

// printResult prints the end of check, ensure or wait.
func (in *invocation) printResult(report join.Report) {
	out := in.stdout
	if in.quiet || in.program != nil {
		out = in.stderr // standard output is the program's
	}
	failed := report.Err() != nil
	if in.quiet && !failed {
		return
	}
	in.printWarnings(report.Warnings)
	in.printVerdict(out, report)
	if failed || in.verbose {
		printTargets(out, report.Targets, in.verbose)
	}
	printHint(out, report.Hint)
}

func (in *invocation) printWarnings(warnings []string) {
	for _, warning := range warnings {
		in.stderr.line(in.stderr.paint(yellow, "warning:"), warning)
	}
}

func (in *invocation) printVerdict(out *stream, report join.Report) {
	shade := red
	if report.Err() == nil {
		shade = green
	}
	label := in.verdictWord(report)
	switch took := roughly(report.ElapsedSeconds); {
	case in.command.id == cmdEnsure && report.Rounds > 1:
		label += fmt.Sprintf(" after %s (%d rounds)", took, report.Rounds)
	case in.command.id == cmdWait && report.Rounds > 1:
		label += " after " + took
	}
	out.line(out.paint(shade, label+":"), report.Message)
}

func (in *invocation) verdictWord(report join.Report) string {
	switch report.Reason {
	case join.ReasonConditionMet:
		return "ready"
	case join.ReasonConditionUnmet, join.ReasonNotReady:
		return "not ready"
	case join.ReasonInterrupted:
		return "interrupted"
	default:
	}
	if report.Joined && in.command.id == cmdEnsure && !report.Changed && report.Rounds == 1 && len(report.Joins) == 0 {
		return "already joined"
	}
	for _, code := range exitCodes {
		if code.number == report.Reason.ExitCode() {
			return code.word
		}
	}
	return "failed"
}

func printHint(out *stream, hint string) {
	if hint != "" {
		out.line(out.paint(bold, "next:"), hint)
	}
}

// printTargets prints each target's chain, and what is at each of its addresses.
func printTargets(out *stream, targets []join.TargetReport, inFull bool) {
	width := 0
	for _, target := range targets {
		for _, a := range target.Addresses {
			width = max(width, len(a.Address.String()))
		}
	}
	for _, target := range targets {
		addresses := target.Addresses
		if !inFull && len(addresses) > addressesShown {
			addresses = slices.Clone(addresses)
			slices.SortStableFunc(addresses, func(a, b join.AddressReport) int { return cmp.Compare(dullness(a), dullness(b)) })
			addresses = addresses[:addressesShown]
		}

		indent := "  "
		if !isLiteral(target) {
			out.linef("  %s", chain(target))
			indent = "    "
		}
		for _, a := range addresses {
			out.linef("%s%-*s  %s", indent, width, a.Address, a.Detail)
			if inFull && len(a.Via) > 0 {
				out.linef("%s%*s  via %s", indent, width, "", strings.Join(a.Via, " -> "))
			}
			if inFull && a.Seen != "" {
				out.linef("%s%*s  there: %s", indent, width, "", a.Seen)
			}
		}
		if hidden := len(target.Addresses) - len(addresses); hidden > 0 {
			out.linef("%sand %d more, which --verbose lists", indent, hidden)
		}
	}
}

// dullness orders addresses so that those which explain a failure come first.
func dullness(a join.AddressReport) int {
	switch a.State {
	case join.StateRefused, join.StateJoinable:
		return 0
	case join.StateUnchecked:
		return 2
	default:
		return 1
	}
}

// isLiteral reports whether a target is its one address, and so needs no heading.
func isLiteral(target join.TargetReport) bool {
	if len(target.Addresses) != 1 || target.Error != "" {
		return false
	}
	address := target.Addresses[0].Address
	return target.Target == address.String() || target.Target == address.Addr().String()
}

func chain(target join.TargetReport) string {
	words := strings.Join(append([]string{target.Target}, target.CNAMEs...), " -> ")
	if target.Error != "" {
		words += ": " + target.Error
	}
	return words
}

// roughly gives a time as one would say it: 40ms, 1.5s, 60s.
func roughly(seconds float64) string {
	switch {
	case seconds < 1:
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond).String()
	case seconds < 10:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", seconds), ".0") + "s"
	}
	return fmt.Sprintf("%.0fs", seconds)
}

// causes says in one line what is wrong with the first few targets and addresses.
func causes(report join.Report) string {
	const most = 4
	var found []string
	for _, target := range report.Targets {
		if target.Error != "" {
			found = append(found, target.Target+": "+target.Error)
		}
		for _, a := range target.Addresses {
			if a.Reason != "" && !strings.HasSuffix(report.Message, a.Detail) {
				found = append(found, a.Address.String()+": "+a.Detail)
			}
		}
	}
	if len(found) > most {
		found = append(found[:most], fmt.Sprintf("and %d more", len(found)-most))
	}
	return strings.Join(found, "; ")
}

// summaryLine says in one line where a round ended.
func summaryLine(report join.Report) string {
	if why := causes(report); why != "" && !report.Joined {
		return monitor.CauseFirst(report) + " (" + why + ")"
	}
	return monitor.CauseFirst(report)
}
