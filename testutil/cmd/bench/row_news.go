package main

import (
	"errors"
	"slices"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	newsTrials = 3
	newsGoal   = time.Second
)

var newsRow = row{
	name: "news", waits: true, measure: measureNews,
	method: "Under `watch --require server`, a client's only server is killed just after a round. " +
		"The first clock runs from the client marking it failed until `watch` logs that it is not joined. " +
		"Once the backoff is at its longest, and just after a round, another server joins the client; " +
		"the second clock runs until `watch` logs that it is joined, which is when `/readyz` turns 200. " +
		"Three trials; the goal is held against the slowest.",
}

func measureNews(l *lab) (result, error) {
	builds := l.builds()
	lost, joined := make([]time.Duration, len(builds)*newsTrials), make([]time.Duration, len(builds)*newsTrials)
	err := l.sideBySide(len(lost), func(l *lab, i int) (err error) {
		l.product = builds[i/newsTrials]
		if err = l.sleep(time.Duration(i) * 5 * time.Second); err == nil { // fewer agents start at once
			lost[i], joined[i], err = newsTrial(l)
		}
		return err
	})
	if err != nil {
		return result{}, err
	}
	lineOf := func(work string, times []time.Duration) line {
		ours, earlier := times[:newsTrials], times[newsTrials:]
		found := line{work: work, ours: medianAndSlowest(ours), goal: "within 1 s", met: slices.Max(ours) <= newsGoal}
		if len(earlier) > 0 {
			found.peer = "the baseline: " + medianAndSlowest(earlier)
		}
		return found
	}
	return result{lines: []line{
		lineOf("`watch` learns that its agent has lost its last server", lost),
		lineOf("`watch` learns that its agent was joined by another", joined),
	}}, nil
}

func newsTrial(l *lab) (lost, joined time.Duration, err error) {
	servers, client, err := l.joinedClient(1, config{})
	if err != nil {
		return 0, 0, err
	}
	other, err := l.cluster(1, config{})
	if err != nil {
		return 0, 0, err
	}
	w, err := l.watch(client.URL(), "--require", "server", servers[0].Target())
	if err != nil {
		return 0, 0, err
	}
	if err := w.nextJoinedRound(); err != nil {
		return 0, 0, err
	}
	kill(servers...)
	err = client.WaitStatus(l.ctx, servers[0].Name(), consultest.Failed)
	began := time.Now()
	if err = errors.Join(err, w.await(false)); err != nil {
		return 0, 0, err
	}
	for lost = time.Since(began); err == nil && time.Since(began) < lost+fleetOnset; {
		err = w.await(false)
	}

	began = time.Now()
	err = errors.Join(err, other[0].Join(client), w.await(true))
	return lost, time.Since(began), err
}
