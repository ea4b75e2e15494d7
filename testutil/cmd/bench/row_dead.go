package main

import (
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
	"github.com/consul-join/consul-join/testutil/netfault"
)

const (
	deadTrials     = 7
	deadPeerTrials = 3
)

var deadRow = row{
	name: "dead",
	method: "A dead address drops every connection attempt, as a host that is switched off does. Each trial has a new client. " +
		"Commands are timed from start to exit, and `retry_join` from the client's API being up until its member list shows the server. " +
		"Medians of seven runs of `ensure`, made while three of each peer wait.",
	measure: func(l *lab) (result, error) {
		const work = "Two dead addresses, then a live one"
		times, err := pastDeadAddresses(l, 2, byConsulJoin, byRetryJoin)
		if err != nil {
			return result{}, err
		}
		return result{lines: []line{
			faster(work, times[0], "`consul join`", times[1], 200),
			faster(work, times[0], "`retry_join`", times[2], 200),
		}}, nil
	},
}

var deadOneRow = row{
	name: "dead-one", method: "As for dead, with one dead address.",
	measure: func(l *lab) (result, error) {
		times, err := pastDeadAddresses(l, 1, byConsulJoin)
		if err != nil {
			return result{}, err
		}
		return result{lines: []line{faster("One dead address, then a live one", times[0], "`consul join`", times[1], 100)}}, nil
	},
}

// joinWay starts a client, and returns what then joins it to server and says how long that took.
type joinWay func(l *lab, server *agent, targets []string) (finish func() (time.Duration, error), err error)

func byEnsure(l *lab, server *agent, targets []string) (func() (time.Duration, error), error) {
	client, err := l.agent(config{})
	return func() (time.Duration, error) {
		defer client.Kill()
		return l.timeJoin(l.ours("ensure", client.URL(), targets...), client, server)
	}, err
}

func byConsulJoin(l *lab, server *agent, targets []string) (func() (time.Duration, error), error) {
	client, err := l.agent(config{})
	return func() (time.Duration, error) {
		return l.timeJoin(l.theirs("join", client.URL(), targets...), client, server)
	}, err
}

func byRetryJoin(l *lab, server *agent, targets []string) (func() (time.Duration, error), error) {
	client, err := l.agent(config{RetryJoin: targets})
	began := time.Now()
	return func() (time.Duration, error) {
		joined, err := l.whenSees(client, server, 2*time.Minute)
		return joined.Sub(began), err
	}, err
}

// pastDeadAddresses returns the median time of ensure, and then that of each peer.
func pastDeadAddresses(l *lab, dead int, peers ...joinWay) ([]time.Duration, error) {
	servers, err := l.cluster(1, config{})
	if err != nil {
		return nil, err
	}
	targets, err := deadAddresses(l, dead)
	if err != nil {
		return nil, err
	}
	targets = append(targets, servers[0].Target())

	var finishes []func() (time.Duration, error)
	for i := range len(peers) * deadPeerTrials {
		finish, err := peers[i/deadPeerTrials](l, servers[0], targets)
		if err != nil {
			return nil, err
		}
		finishes = append(finishes, finish)
	}
	finishes = append(finishes, func() (time.Duration, error) { return medianEnsure(l, servers[0], targets) })

	times := make([]time.Duration, len(finishes))
	err = l.sideBySide(len(finishes), func(_ *lab, i int) (err error) {
		times[i], err = finishes[i]()
		return err
	})
	medians := []time.Duration{times[len(times)-1]}
	for i := range peers {
		medians = append(medians, median(times[i*deadPeerTrials:][:deadPeerTrials]))
	}
	return medians, err
}

func medianEnsure(l *lab, server *agent, targets []string) (time.Duration, error) {
	times := make([]time.Duration, deadTrials)
	for i := range times {
		finish, err := byEnsure(l, server, targets)
		if err != nil {
			return 0, err
		}
		if err := l.sleep(500 * time.Millisecond); err != nil { // past the agent's start-up
			return 0, err
		}
		if times[i], err = finish(); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

func deadAddresses(l *lab, n int) (targets []string, err error) {
	for range n {
		addr, err := consultest.UnusedAddr()
		if err != nil {
			return nil, err
		}
		hole, err := netfault.StartBlackHole(addr)
		if err != nil {
			return nil, err
		}
		l.onClose(hole.Close)
		targets = append(targets, addr.String())
	}
	return targets, nil
}
