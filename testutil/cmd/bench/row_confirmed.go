package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	confirmedRuns = 201
	confirmedGoal = 4.0 / 3
)

var baseline = flag.String("baseline", "", "the `path` of a consul-join built at b36e58d, for the rows confirmed and require-all to compare with")

var confirmedRow = row{
	name: "confirmed", measure: measureConfirmed,
	method: "As `check`, beside the build given as `-baseline`, which believes the agent's own view. Medians of 201 interleaved runs.",
}

func measureConfirmed(l *lab) (result, error) {
	servers, client, err := l.joinedClient(3, config{})
	if err != nil {
		return result{}, err
	}
	dns, err := l.dns(each(servers, (*agent).IP)...)
	if err != nil {
		return result{}, err
	}
	var lines []line
	for _, target := range []struct {
		kind string
		args []string
	}{{"NAME", byName(dns)}, {"IP", []string{servers[0].Target()}}} {
		ours := l.ours("check", client.URL(), target.args...)
		if err := l.awaitConfirmed(client, ours); err != nil {
			return result{}, err
		}
		times, err := interleave(l.ctx, confirmedRuns, command.time, ours, programs{product: *baseline}.ours("check", client.URL(), target.args...))
		if err != nil {
			return result{}, err
		}
		ratio := float64(times[0]) / float64(times[1])
		lines = append(lines, line{
			work: "A confirmed `check " + target.kind + "`", ours: span(times[0]), peer: "the baseline: " + span(times[1]),
			ratio: fmt.Sprintf("%.2f times as long", ratio), goal: "at most a third more", met: ratio <= confirmedGoal,
		})
	}
	return result{lines: lines}, nil
}

// awaitConfirmed waits until the catalog has the agent, and then wants each
// check to say so. That keeps a check that did less from passing for a fast one.
func (l *lab) awaitConfirmed(a *agent, checks ...command) error {
	err := consultest.Poll(l.ctx, func() error {
		health, _, err := a.API().Health().Node(a.Name(), nil)
		if err == nil && len(health) == 0 {
			err = fmt.Errorf("%s is not in the catalog", a.Name())
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, check := range checks {
		out, err := slices.Concat(check, command{"--json"}).output(l.ctx)
		if err != nil {
			return err
		}
		var report struct{ Confirmed bool }
		if json.Unmarshal([]byte(out), &report) != nil || !report.Confirmed {
			return fmt.Errorf("%v is not confirmed: %.2000s", check, out)
		}
	}
	return nil
}
