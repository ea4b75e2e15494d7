package main

import (
	"errors"
	"fmt"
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

func measureReplaced(l *lab) (result, error) {
	ours, peer := make([]time.Duration, replacedTrials), "`retry_join`: "
	err := l.sideBySide(replacedTrials+1, func(l *lab, i int) (err error) {
		if i < replacedTrials {
			if err := l.sleep(time.Duration(i+1) * 10 * time.Second); err != nil { // fewer agents at once
				return err
			}
			ours[i], err = replaceUnderWatch(l, time.Duration(i)*3*time.Second)
			return err
		}
		took, err := replaceUnderRetryJoin(l)
		if errors.Is(err, errNeverSeen) {
			peer += "not in " + span(replacedPatience)
			return nil
		}
		peer += span(took)
		return err
	})
	if err != nil {
		return result{}, err
	}
	slowest := slices.Max(ours)
	return result{lines: []line{{
		work: "Every server replaced under one name", ours: fmt.Sprintf("%s (slowest %s)", span(median(ours)), span(slowest)),
		peer: peer, goal: "within 12 s", met: slowest <= replacedGoal,
	}}}, nil
}

func replaceUnderWatch(l *lab, afterRound time.Duration) (time.Duration, error) {
	old, client, err := l.joinedClient(3, config{})
	if err != nil {
		return 0, err
	}
	fresh, err := l.cluster(3, config{})
	if err != nil {
		return 0, err
	}
	dns, err := l.dns(each(old, (*agent).IP)...)
	if err != nil {
		return 0, err
	}
	w, err := l.watch(client.URL(), byName(dns)...)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(w.nextJoinedRound(), l.sleep(afterRound)); err != nil {
		return 0, err
	}
	kill(old...)
	dns.SetAddrs(serversName, each(fresh, (*agent).IP)...)
	return timeRecovery(l, client, old, fresh)
}

func replaceUnderRetryJoin(l *lab) (time.Duration, error) {
	old, err := l.cluster(3, config{})
	if err != nil {
		return 0, err
	}
	fresh, err := l.cluster(3, config{})
	if err != nil {
		return 0, err
	}
	balancer, err := l.balancer(old)
	if err != nil {
		return 0, err
	}
	client, err := l.agent(config{RetryJoin: []string{balancer.Addr().String()}})
	if err != nil {
		return 0, err
	}
	if err := client.WaitLeader(l.ctx); err != nil {
		return 0, err
	}
	kill(old...)
	balancer.Close()
	if _, err := l.proxy(balancer.Addr(), fresh...); err != nil {
		return 0, err
	}
	return timeRecovery(l, client, old, fresh)
}

func timeRecovery(l *lab, client *agent, old, fresh consultest.Cluster) (time.Duration, error) {
	for _, server := range old {
		if err := client.WaitStatus(l.ctx, server.Name(), consultest.Failed); err != nil {
			return 0, err
		}
	}
	marked := time.Now()
	joined, err := l.whenSees(client, fresh[0], replacedPatience)
	return joined.Sub(marked), err
}
