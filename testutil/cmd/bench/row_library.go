package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join"
)

const libraryRuns = 201

var libraryRow = row{
	name: "library", measure: measureLibrary,
	method: "Calls inside the benchmark's own process, beside a client of three servers. " +
		"`Check` has a server's IP as its target, and must be confirmed. Medians of 201 interleaved calls.",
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
	check := func(joiner *join.Joiner) call {
		return func(ctx context.Context) error {
			if report := joiner.Check(ctx); !report.Confirmed {
				return errors.Join(fmt.Errorf("not confirmed: %s", report.Message), report.Err())
			}
			return nil
		}
	}
	kept, err := join.New(join.Config{Agent: local, Targets: targets})
	if err != nil {
		return result{}, err
	}
	checkAnew := func(ctx context.Context) error {
		joiner, err := join.New(join.Config{Agent: local, Targets: targets})
		if err != nil {
			return err
		}
		return check(joiner)(ctx)
	}
	members := func(context.Context) error {
		_, err := client.API().Agent().Members(false)
		return err
	}

	times, err := interleave(l.ctx, libraryRuns, call.time, checkAnew, check(kept), members)
	if err != nil {
		return result{}, err
	}
	peer := "consul/api's `Members`, on a new connection: " + span(times[2])
	return result{lines: []line{
		{work: "`join.New`, then `Check`", ours: span(times[0]), peer: peer},
		{work: "`Check` again, on the same `Joiner`", ours: span(times[1]), peer: peer},
	}}, nil
}
