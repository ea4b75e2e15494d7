package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// result is what a row found: lines for the table of goals, or a table of its own.
type result struct {
	lines []line
	table *table
}

// line is one figure beside its peer's. One without a goal is only for information.
type line struct {
	work, ours, peer, ratio, goal string
	met                           bool
}

// faster is a line whose goal is to be some times as fast as the peer.
func faster(work string, ours time.Duration, peerName string, peer time.Duration, goal float64) line {
	ratio := float64(peer) / float64(ours)
	return line{
		work: work, ours: span(ours), peer: peerName + ": " + span(peer),
		ratio: fmt.Sprintf("%.1f times as fast", ratio), goal: fmt.Sprintf("at least %g times", goal), met: ratio >= goal,
	}
}

func (l line) verdict() string {
	switch {
	case l.goal == "":
		return ""
	case l.met:
		return "met"
	default:
		return "**missed**"
	}
}

func span(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func medianAndSlowest(times []time.Duration) string {
	return fmt.Sprintf("%s (slowest %s)", span(median(times)), span(slices.Max(times)))
}

type table struct {
	title  string
	header []string
	rows   [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) print(w io.Writer) {
	printCells := func(cells []string) {
		for _, cell := range cells {
			fmt.Fprintf(w, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintf(w, "\n## %s\n\n", t.title)
	printCells(t.header)
	fmt.Fprintln(w, strings.Repeat("|---", len(t.header))+"|")
	for _, cells := range t.rows {
		printCells(cells)
	}
}

func printReport(w io.Writer, setting string, rows []row, results []result) {
	fmt.Fprintln(w, setting)
	goals := table{title: "Speed and memory", header: []string{"Row", "Work", "consul-join", "Beside", "Ratio", "Goal", "Result"}}
	for i, r := range results {
		for _, l := range r.lines {
			goals.add(rows[i].name, l.work, l.ours, l.peer, l.ratio, l.goal, l.verdict())
		}
	}
	if len(goals.rows) > 0 {
		goals.print(w)
	}
	for _, r := range results {
		if r.table != nil {
			r.table.print(w)
		}
	}
	fmt.Fprint(w, "\n## Method\n\nThe agents are real, on loopback, with gossip tuned to notice failures sooner than by default. "+
		"consul-join and `retry_join` keep their default timing unless a row says otherwise.\n\n")
	for _, r := range rows {
		fmt.Fprintf(w, "- **%s**: %s\n", r.name, r.method)
	}
}

// describeSetting names the versions and the machine, and how busy that was.
func describeSetting(ctx context.Context, p programs) (string, error) {
	var versions []string
	for _, program := range append(p.builds(), p.consul) {
		out, err := command{program, "version"}.output(ctx)
		if err != nil {
			return "", err
		}
		first, _, _ := strings.Cut(out, "\n")
		versions = append(versions, first)
	}
	return fmt.Sprintf("%s beside %s, on %d cores of %s. Load average at the start: %s.",
		versions[0], strings.Join(versions[1:], " and "), runtime.NumCPU(),
		procField("/proc/cpuinfo", `model name\s*: (.*)`), procField("/proc/loadavg", `^(\S+)`)), nil
}

func procField(path, pattern string) string {
	text, _ := os.ReadFile(path) // an unreadable file matches nothing
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}
