package main

import (
	"fmt"

	"github.com/consul-join/consul-join/testutil/netfault"
)

const (
	largeRuns   = 11
	peakRuns    = 3
	watchRounds = 100
	watchGoal   = megabytes(40)
)

var poolRow = row{
	name: "pool", measure: measurePool,
	method: "A large pool is a padded copy of a real agent's answers, served from memory, with the real members last. " +
		"The pool of 3 is served the same way. The real agent answers for the catalog, so both checks are confirmed. Medians of 51 interleaved runs.",
}

func measurePool(l *lab) (result, error) {
	t, pools, err := l.paddedPools(3, 50_000)
	if err != nil {
		return result{}, err
	}
	small, large := l.ours("check", pools[0].URL(), t.server.Target()), l.ours("check", pools[1].URL(), t.server.Target())
	if err := l.awaitConfirmed(t.client, small, large); err != nil {
		return result{}, err
	}
	times, err := interleave(l.ctx, checkRuns, command.time, append([]command{small, large}, ofBaseline(large)...)...)
	if err != nil {
		return result{}, err
	}
	ratio := float64(times[1]) / float64(times[0])
	lines := []line{{
		work: "A confirmed `check` in a pool of 50,000, with a server as target", ours: span(times[1]), peer: "in a pool of 3: " + span(times[0]),
		ratio: fmt.Sprintf("%.2f times as long", ratio), goal: "at most 2 times", met: ratio <= 2,
	}}
	if *baseline != "" {
		lines = append(lines, timeBesideBaseline("A confirmed `check` in a pool of 50,000", times[1], times[2]))
	}
	return result{lines: lines}, nil
}

var requireAllRow = row{
	name: "require-all", measure: measureRequireAll,
	method: "Padded pools. The targets are a server and a client, so every run reads the whole list. " +
		"Times are medians of 11 interleaved runs, and peak resident memory of three, by GNU time. " +
		"`consul members` is left out at 50,000, where one run would outlast this row.",
}

func measureRequireAll(l *lab) (result, error) {
	t, pools, err := l.paddedPools(5_000, 50_000)
	if err != nil {
		return result{}, err
	}
	check := func(pool *netfault.APIProxy) command {
		return l.ours("check", pool.URL(), "--timeout", "1m", "--require", "all", t.server.Target(), t.neighbour.Target())
	}
	commands := []command{check(pools[0]), check(pools[1]), l.theirs("members", pools[0].URL())}
	commands = append(commands, ofBaseline(commands[0], commands[1])...)
	times, err := interleave(l.ctx, largeRuns, command.time, commands...)
	if err != nil {
		return result{}, err
	}
	if err := wantListReads(pools[1], largeRuns); err != nil {
		return result{}, err
	}
	peaks, err := interleave(l.ctx, peakRuns, command.peak, commands...)
	if err != nil {
		return result{}, err
	}
	growth := func(what, small, large string, ratio float64) line {
		return line{
			work: "`check --require all` at 50,000: " + what, ours: large, peer: "at 5,000: " + small,
			ratio: fmt.Sprintf("%.1f times as much", ratio), goal: "at most 10 times", met: ratio <= 10,
		}
	}
	lines := []line{
		growth("time", span(times[0]), span(times[1]), float64(times[1])/float64(times[0])),
		growth("memory", peaks[0].String(), peaks[1].String(), float64(peaks[1]/peaks[0])),
		faster("`check --require all` at 5,000: time", times[0], "`consul members`", times[2], 1),
		memoryLine("`check --require all` at 5,000: memory", peaks[0], peaks[2]),
	}
	if *baseline != "" {
		lines = append(lines,
			timeBesideBaseline("`check --require all` at 5,000: time", times[0], times[3]),
			timeBesideBaseline("`check --require all` at 50,000: time", times[1], times[4]),
			memoryBesideBaseline("`check --require all` at 5,000: memory", peaks[0], peaks[3]),
			memoryBesideBaseline("`check --require all` at 50,000: memory", peaks[1], peaks[4]))
	}
	return result{lines: lines}, nil
}

var watchRow = row{
	name: "watch", measure: measureWatch,
	method: "A padded pool, and a client as the target, so that each round reads the list. " +
		"The figure is the process's `VmHWM` after 100 rounds at `--interval 20ms`. An MB is a million bytes.",
}

func measureWatch(l *lab) (result, error) {
	t, pools, err := l.paddedPools(5_000)
	if err != nil {
		return result{}, err
	}
	var peaks []megabytes
	for _, build := range l.builds() {
		l.product = build
		peak, err := l.peakOfWatch(pools[0], t.neighbour.Target())
		if err != nil {
			return result{}, err
		}
		peaks = append(peaks, peak)
	}
	peer, err := interleave(l.ctx, peakRuns, command.peak, l.theirs("members", pools[0].URL()))
	if err != nil {
		return result{}, err
	}
	const work = "`watch` at 5,000 members, reading the list each round"
	peak := memoryLine(work, peaks[0], peer[0])
	peak.goal, peak.met = "under "+watchGoal.String(), peaks[0] < watchGoal
	lines := []line{peak}
	if *baseline != "" {
		lines = append(lines, memoryBesideBaseline(work, peaks[0], peaks[1]))
	}
	return result{lines: lines}, nil
}

func (l *lab) peakOfWatch(pool *netfault.APIProxy, target string) (megabytes, error) {
	earlierReads := pool.Requests(membersPath)
	w, err := l.watch(pool.URL(), "--interval", "20ms", target)
	if err != nil {
		return 0, err
	}
	defer w.process.Kill()
	for range watchRounds {
		if err := w.nextJoinedRound(); err != nil {
			return 0, err
		}
	}
	if err := wantListReads(pool, earlierReads+watchRounds); err != nil {
		return 0, err
	}
	return w.peak()
}

func memoryLine(work string, ours, peer megabytes) line {
	return line{work: work, ours: ours.String(), peer: "`consul members`: " + peer.String(), ratio: fmt.Sprintf("%.2f times as much", float64(ours/peer))}
}

// wantListReads keeps a short cut in the product from passing for a fast read.
func wantListReads(pool *netfault.APIProxy, want int) error {
	if got := pool.Requests(membersPath); got < want {
		return fmt.Errorf("the member list was read %d times, want at least %d", got, want)
	}
	return nil
}
