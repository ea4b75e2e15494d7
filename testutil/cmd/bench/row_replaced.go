package main

import (
	"errors"
	"slices"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	replacedTrials   = 3
	replacedPatience = time.Minute // two of retry_join's intervals
	replacedGoal     = 12 * time.Second
)

var replacedRow = row{
	name: "replaced", waits: true, measure: measureReplaced,
	method: "Three servers are killed, and their name is pointed at three others. " +
		"The clock runs from the client marking the last old one failed until it lists a new one. " +
		"Three trials of `watch`, killed 0, 3 and 6 s after a round; the goal is held against the slowest. " +
		"Consul can't be given a DNS server, so its `retry_join` has a load balancer's address, which is moved to the new servers.",
}

// recovery is how long a client took to list a new server.
type recovery struct{ sinceKilled, sinceFailed time.Duration }

func measureReplaced(l *lab) (result, error) {
	sinceKilled, sinceFailed := make([]time.Duration, replacedTrials), make([]time.Duration, replacedTrials)
	peer := "`retry_join`: "
	err := l.sideBySide(replacedTrials+1, func(l *lab, i int) error {
		if i < replacedTrials {
			if err := l.sleep(time.Duration(i+1) * 10 * time.Second); err != nil { // fewer agents at once
				return err
			}
			took, err := replaceUnderWatch(l, time.Duration(i)*3*time.Second)
			sinceKilled[i], sinceFailed[i] = took.sinceKilled, took.sinceFailed
			return err
		}
		took, err := replaceUnderRetryJoin(l)
		if errors.Is(err, errNeverSeen) {
			peer += "not in " + span(replacedPatience)
			return nil
		}
		peer += span(took.sinceFailed)
		return err
	})
	if err != nil {
		return result{}, err
	}
	return result{lines: []line{
		{
			work: "Every server replaced under one name", ours: medianAndSlowest(sinceFailed),
			peer: peer, goal: "within 12 s", met: slices.Max(sinceFailed) <= replacedGoal,
		},
		{work: "The same, timed from the kill", ours: medianAndSlowest(sinceKilled)},
	}}, nil
}

func replaceUnderWatch(l *lab, afterRound time.Duration) (recovery, error) {
	old, client, err := l.joinedClient(3, config{})
	if err != nil {
		return recovery{}, err
	}
	fresh, err := l.cluster(3, config{})
	if err != nil {
		return recovery{}, err
	}
	dns, err := l.dns(each(old, (*agent).IP)...)
	if err != nil {
		return recovery{}, err
	}
	w, err := l.watch(client.URL(), byName(dns)...)
	if err != nil {
		return recovery{}, err
	}
	if err := errors.Join(w.nextJoinedRound(), l.sleep(afterRound)); err != nil {
		return recovery{}, err
	}
	kill(old...)
	dns.SetAddrs(serversName, each(fresh, (*agent).IP)...)
	return timeRecovery(l, client, old, fresh)
}

func replaceUnderRetryJoin(l *lab) (recovery, error) {
	old, err := l.cluster(3, config{})
	if err != nil {
		return recovery{}, err
	}
	fresh, err := l.cluster(3, config{})
	if err != nil {
		return recovery{}, err
	}
	balancer, err := l.balancer(old)
	if err != nil {
		return recovery{}, err
	}
	client, err := l.agent(config{RetryJoin: []string{balancer.Addr().String()}})
	if err != nil {
		return recovery{}, err
	}
	if err := client.WaitLeader(l.ctx); err != nil {
		return recovery{}, err
	}
	kill(old...)
	balancer.Close()
	if _, err := l.proxy(balancer.Addr(), fresh...); err != nil {
		return recovery{}, err
	}
	return timeRecovery(l, client, old, fresh)
}

func timeRecovery(l *lab, client *agent, old, fresh consultest.Cluster) (recovery, error) {
	killed := time.Now()
	for _, server := range old {
		if err := client.WaitStatus(l.ctx, server.Name(), consultest.Failed); err != nil {
			return recovery{}, err
		}
	}
	marked := time.Now()
	joined, err := l.whenSees(client, fresh[0], replacedPatience)
	return recovery{joined.Sub(killed), joined.Sub(marked)}, err
}
