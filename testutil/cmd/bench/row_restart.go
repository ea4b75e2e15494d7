package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/rollout"
)

const (
	restartRolls   = 5
	restartWriters = 8
)

var restartRow = row{
	name: "restart", measure: measureRestart,
	method: "Three servers have gossip encryption, mutual TLS, default-deny ACLs, and Consul's default gossip and Raft " +
		"timing. Eight writers each put a key every 25 ms, through each server in turn, and give a write up after 1 s. " +
		"`systemctl` is a stand-in that sends SIGTERM, starts the agent again and waits for its API. " +
		"`restart` runs on all servers at once. The peer goes through the servers one after another, the leader last, " +
		"and waits for a write through each before the next. The two take turns on one cluster, five rolls each. " +
		"The figure is the median of each roll's longest time between two acknowledged writes. " +
		"Consul can hand leadership over from 1.15, so an older one can't meet the goal.",
}

func measureRestart(l *lab) (result, error) {
	servers, err := l.cluster(3, config{
		GossipKey: consultest.NewGossipKey(), CA: consultest.NewCA(), ACL: true,
		DefaultGossip: true, Extra: `performance { raft_multiplier = 5 }`,
	})
	if err != nil {
		return result{}, err
	}
	// ACLs start a moment after the election.
	if _, err := servers[0].NewToken(l.ctx, `operator = "read"`); err != nil {
		return result{}, err
	}
	var ours, peers []rollout.Cost
	for range restartRolls {
		cost, err := restartAtOnce(l, servers)
		if err != nil {
			return result{}, err
		}
		ours = append(ours, cost)
		if cost, err = restartOneByOne(l, servers); err != nil {
			return result{}, err
		}
		peers = append(peers, cost)
	}

	ourGap, peerGap := median(gapsOf(ours)), median(gapsOf(peers))
	harmful := slices.ContainsFunc(ours, func(c rollout.Cost) bool { return c.MostDown > 1 || c.Lost > 0 })
	return result{lines: []line{{
		work: "Restart three servers: the longest gap between writes",
		ours: "`restart`: " + describeRolls(ours), peer: "`systemctl restart`: " + describeRolls(peers),
		goal: "under 0.3 s, and 20 times shorter; never two down, no write lost",
		met:  ourGap < 300*time.Millisecond && peerGap >= 20*ourGap && !harmful,
	}}}, nil
}

func restartAtOnce(l *lab, servers []*agent) (rollout.Cost, error) {
	return rollout.Run(l.ctx, rollout.Plan{
		Servers: servers, Writers: restartWriters, AtOnce: true,
		Restart: func(a *agent, env []string) error {
			_, err := withEnv(env, l.ours("restart", a.URL(), "--find-config")).output(l.ctx)
			return err
		},
	})
}

func restartOneByOne(l *lab, servers []*agent) (rollout.Cost, error) {
	leader := servers[0].Leader()
	leaderAt := slices.IndexFunc(servers, func(a *agent) bool { return a.RPCAddr().String() == leader })
	return rollout.Run(l.ctx, rollout.Plan{
		Servers: slices.Concat(servers[leaderAt+1:], servers[:leaderAt+1]), Writers: restartWriters,
		Restart: func(a *agent, env []string) error {
			if _, err := withEnv(env, command{"systemctl", "restart", "consul"}).output(l.ctx); err != nil {
				return err
			}
			return rollout.WaitForWrite(l.ctx, a)
		},
	})
}

func withEnv(env []string, c command) command { return slices.Concat(command{"env"}, env, c) }

func gapsOf(rolls []rollout.Cost) (gaps []time.Duration) {
	for _, roll := range rolls {
		gaps = append(gaps, roll.LongestGap)
	}
	return gaps
}

func describeRolls(rolls []rollout.Cost) string {
	var lost, written int
	var lengths []time.Duration
	for _, roll := range rolls {
		lost, written, lengths = lost+roll.Lost, written+roll.Acknowledged, append(lengths, roll.Took)
	}
	gaps := gapsOf(rolls)
	return fmt.Sprintf("%s (%s to %s), in a roll of %s; %d of %d writes lost",
		span(median(gaps)), span(slices.Min(gaps)), span(slices.Max(gaps)), span(median(lengths)), lost, written)
}
