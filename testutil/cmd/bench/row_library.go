package main

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
	findagent "github.com/consul-join/consul-join/join/agent"
)

const libraryRuns = 201

var libraryRow = row{
	name: "library", measure: measureLibrary,
	method: "Calls inside the benchmark's own process, beside a client of three servers. `agent.Find` is given the " +
		"API's address, and must find that agent's process and files. `Check` has a server's IP as its target, " +
		"and must be confirmed. Medians of 201 interleaved calls.",
}

// call is a piece of work in this process.
type call func(context.Context) error

func (c call) time(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	err := c(ctx)
	return time.Since(began), err
}

func measureLibrary(l *lab) (result, error) {
	servers, client, err := l.joinedClient(3, config{})
	if err != nil {
		return result{}, err
	}
	if err := l.awaitConfirmed(client); err != nil {
		return result{}, err
	}
	local, err := join.NewClient(join.ClientConfig{Address: client.URL()})
	if err != nil {
		return result{}, err
	}
	defer local.Close()
	targets, err := discover.Parse(servers[0].Target())
	if err != nil {
		return result{}, err
	}
	members := func(context.Context) error {
		_, err := client.API().Agent().Members(false)
		return err
	}
	times, err := interleave(l.ctx, libraryRuns, call.time,
		checkOnce(join.Config{Agent: local, Targets: targets}), members, find(client, false), find(client, true))
	if err != nil {
		return result{}, err
	}
	return result{lines: []line{
		{work: "`join.New`, then `Check`", ours: span(times[0]), peer: "consul/api's `Members`: " + span(times[1])},
		{work: "`agent.Find`", ours: span(times[2])},
		{work: "`agent.Find`, with `Quick`", ours: span(times[3])},
	}}, nil
}

func checkOnce(cfg join.Config) call {
	return func(ctx context.Context) error {
		joiner, err := join.New(cfg)
		if err != nil {
			return err
		}
		if report := joiner.Check(ctx); !report.Confirmed {
			return fmt.Errorf("the check is not confirmed: %s", report.Message)
		}
		return nil
	}
}

func find(a *agent, quick bool) call {
	options := findagent.Options{Address: &url.URL{Scheme: "http", Host: a.HTTPAddr().String()}, Quick: quick}
	return func(ctx context.Context) error {
		profile, err := findagent.Find(ctx, options)
		if err == nil && (profile.PID == 0 || profile.DataDir != a.DataDir()) {
			err = fmt.Errorf("found %v, want the agent %s", profile, a.Name())
		}
		return err
	}
}
