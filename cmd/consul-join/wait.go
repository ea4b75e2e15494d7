package main

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join"
)

func waitCommand() *command {
	return &command{
		id: cmdWait, name: "wait", arguments: "[flags] [-- PROGRAM ARG...]", timeout: time.Minute, run: runWait,
		summary: "Block until the pool is in a given state",
		details: "It never joins. Every condition must hold at once, counting alive members. " +
			"With none, it waits for the agent's API.",
		examples: []example{
			{"Start an application once the cluster works", "consul-join wait --servers 3 --leader -- my-app"},
			{"Stop a server only when the others have a quorum", "consul-join wait --safe-to-stop -- consul leave"},
			{"Replace the next server only once the new one votes", "consul-join wait --voters 4"},
			{"Wait for another datacenter", "consul-join wait --wan --datacenter dc2"},
		},
	}
}

var conditionFlags = flagGroup{"Conditions", []flagSpec{
	{name: "members", value: "N", commands: cmdWait,
		help: "At least N members are alive, this agent included",
		set:  into(func(o *options) *int { return &o.condition.Members }, parseCount)},
	{name: "servers", value: "N", commands: cmdWait,
		help: "At least N servers are alive",
		set:  into(func(o *options) *int { return &o.condition.Servers }, parseCount)},
	{name: "voters", value: "N", commands: cmdWait,
		help: "At least N servers are voters, and have caught up with the leader",
		set:  into(func(o *options) *int { return &o.condition.Voters }, parseCount)},
	{name: "caught-up", commands: cmdWait,
		help: "This server is a voter, and has caught up with the leader",
		set:  into(func(o *options) *bool { return &o.condition.CaughtUp }, parseSwitch)},
	{name: "safe-to-stop", commands: cmdWait,
		help: "The cluster would keep its quorum without this agent",
		set:  into(func(o *options) *bool { return &o.condition.SafeToStop }, parseSwitch)},
	{name: "without", value: "NODE", commands: cmdWait, repeatable: true,
		help: "This server is neither a Raft peer nor an alive member",
		set:  func(o *options, text string) error { return appendEach(&o.condition.Without, text, parseText) }},
	{name: "node", value: "NAME", commands: cmdWait, repeatable: true,
		help: "This node is alive",
		set:  func(o *options, text string) error { return appendEach(&o.condition.Nodes, text, parseText) }},
	{name: "leader", commands: cmdWait,
		help: "The cluster has a leader",
		set:  into(func(o *options) *bool { return &o.condition.Leader }, parseSwitch)},
	{name: "datacenter", value: "NAME", commands: cmdWait, repeatable: true,
		help: "With --wan: a server of this datacenter is alive",
		set:  func(o *options, text string) error { return appendEach(&o.condition.Datacenters, text, parseText) }},
}}

func runWait(in *invocation) int {
	return in.oneShot(func(ctx context.Context, s *setup) (join.Report, error) {
		if in.condition.SafeToStop && in.program != nil {
			if err := s.profile.CheckOnThisHost(ctx); err != nil {
				return join.Report{}, err
			}
		}
		in.condition.Profile = s.profile
		return join.Wait(ctx, s.client, in.condition, in.newProgress()), nil
	}, in.printReport)
}
