package main

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	checkRuns = 51
	checkGoal = 4
)

var checkRow = row{
	name: "check", measure: measureCheck,
	method: "A client of three servers. Each command is timed from start to exit; medians of 51 interleaved runs. " +
		"The name is a CNAME for the three servers, at a DNS server on loopback. The pipeline's time includes its `sh`.",
}

func measureCheck(l *lab) (result, error) {
	servers, client, err := l.joinedClient(3, config{})
	if err != nil {
		return result{}, err
	}
	dns, err := l.dns(each(servers, (*agent).IP)...)
	if err != nil {
		return result{}, err
	}
	if err := l.awaitConfirmed(client); err != nil {
		return result{}, err
	}
	checkName := l.ours("check", client.URL(), append(byName(dns), "--find-config")...)
	checkIP := l.ours("check", client.URL(), "--find-config", servers[0].Target())
	commands := []command{
		checkName, checkIP,
		l.piped("members", client.URL(), `grep -F "$1"`, servers[0].Name()), l.theirs("members", client.URL()),
	}
	times, err := interleave(l.ctx, checkRuns, command.time, append(commands, ofBaseline(checkName, checkIP)...)...)
	if err != nil {
		return result{}, err
	}
	name, ip, piped, bare := times[0], times[1], times[2], times[3]
	besidePipeline := faster("`check NAME` when joined", name, "`consul members | grep`", piped, 0)
	besidePipeline.goal = ""
	lines := []line{besidePipeline, faster("`check IP` when joined", ip, "`consul members`", bare, checkGoal)}
	if earlier := times[len(commands):]; len(earlier) > 0 {
		lines = append(lines,
			timeBesideBaseline("`check NAME` when joined", name, earlier[0]),
			timeBesideBaseline("`check IP` when joined", ip, earlier[1]))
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
