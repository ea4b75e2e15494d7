package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	doctorRuns       = 21
	doctorSlowRuns   = 3
	doctorGoal       = 100 * time.Millisecond
	doctorSilentGoal = 2500 * time.Millisecond
)

var doctorRow = row{
	name: "doctor", measure: measureDoctor,
	method: "A client of three servers, with gossip encryption, mutual TLS and default-deny ACLs, and the servers as targets. " +
		"It reads 256 KiB of log. " +
		"No check may be skipped. The peer asks for less: `consul members`, then `consul operator raft list-peers`. Medians of 21 interleaved runs. " +
		"Then all three servers are suspended, so that every probe of them times out; the slowest of 3 runs.",
}

func measureDoctor(l *lab) (result, error) {
	// The client must go on listing the suspended servers as alive.
	cfg := config{GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true, DefaultGossip: true, Extra: "gossip_lan { suspicion_mult = 60 }"}
	servers, client, err := l.joinedClient(3, cfg)
	if err != nil {
		return result{}, err
	}
	if err := giveALongLog(client); err != nil {
		return result{}, err
	}
	doctor := append(command{l.product, "doctor", "--config-dir", client.ConfigDir()}, each(servers, (*agent).Target)...)
	if err := consultest.Poll(l.ctx, func() error {
		out, err := doctor.output(l.ctx)
		if err == nil && (!strings.Contains(out, "no finding") || !strings.Contains(out, " 0 skipped")) {
			err = fmt.Errorf("not every check has passed:\n%s", out)
		}
		return err
	}); err != nil {
		return result{}, err
	}
	byHand := command{
		"sh", "-c", `export CONSUL_HTTP_ADDR="$1" CONSUL_HTTP_TOKEN="$2"; "$0" members && "$0" operator raft list-peers`,
		l.consul, client.URL(), consultest.ManagementToken,
	}
	times, err := interleave(l.ctx, doctorRuns, command.time, doctor, byHand)
	if err != nil {
		return result{}, err
	}

	for _, server := range servers {
		if err := server.Freeze(); err != nil {
			return result{}, err
		}
	}
	var slowest time.Duration
	for range doctorSlowRuns {
		began := time.Now()
		out, _ := doctor.prepare(l.ctx).CombinedOutput() // it exits 1
		if slowest = max(slowest, time.Since(began)); !strings.Contains(string(out), "error rpc_unreachable") {
			return result{}, fmt.Errorf("the silent servers were not found:\n%s", out)
		}
	}
	return result{lines: []line{
		{work: "`doctor` on a healthy node", ours: span(times[0]), peer: "`members` and `list-peers`: " + span(times[1]), goal: "under " + span(doctorGoal), met: times[0] < doctorGoal},
		{work: "`doctor` with every server silent", ours: span(slowest), goal: "at most " + span(doctorSilentGoal), met: slowest <= doctorSilentGoal},
	}}, nil
}

// giveALongLog names a log_file in the agent's files, with as much as doctor reads of one.
func giveALongLog(a *agent) error {
	const line = "2026-01-02T03:04:05.678Z [INFO]  agent.client.serf.lan: serf: EventMemberJoin: web-7 10.0.0.7\n"
	log := filepath.Join(a.DataDir(), "consul.log")
	return errors.Join(
		os.WriteFile(log, []byte(strings.Repeat(line, 256<<10/len(line)+1)), 0o600),
		os.WriteFile(filepath.Join(a.ConfigDir(), "30-log.hcl"), fmt.Appendf(nil, "log_file = %q\n", log), 0o600),
	)
}
