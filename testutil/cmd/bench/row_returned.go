package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	returnedTrials   = 3
	returnedStagger  = 3300 * time.Millisecond
	returnedPatience = 3 * time.Minute
	returnedGoal     = 2 * time.Second
	// reservation is how long Consul keeps a failed node's name for its old IP.
	reservation = 30 * time.Second
)

var returnedRow = row{
	name: "returned", waits: true, measure: measureReturned,
	method: "A client of one server is killed, and restarted with its data at a new IP, with Consul's default gossip timing. " +
		"Consul keeps its name for the old IP until 30 s after the server marks it failed. " +
		"The clock runs from then until the server lists it at the new one, read every 20 ms. " +
		"Three trials each way, restarted 0, 3.3 and 6.6 s after the failure; the goal is held against the slowest. " +
		"Left to itself, the agent has the server as its `retry_join`.",
}

func measureReturned(l *lab) (result, error) {
	waits := make([]time.Duration, 2*returnedTrials)
	err := l.sideBySide(len(waits), func(l *lab, i int) (err error) {
		waits[i], err = timeReturn(l, time.Duration(i%returnedTrials)*returnedStagger, i < returnedTrials)
		return err
	})
	if err != nil {
		return result{}, err
	}
	ours, alone := waits[:returnedTrials], waits[returnedTrials:]
	return result{lines: []line{{
		work: "A node returns at a new IP: listed after its name's 30 s reservation", ours: "`ensure`: " + medianAndSlowest(ours),
		peer: "Consul by itself: " + medianAndSlowest(alone), goal: "within 2 s", met: slices.Max(ours) <= returnedGoal,
	}}}, nil
}

// timeReturn gives the time from the end of the reservation until the node is listed.
func timeReturn(l *lab, down time.Duration, withEnsure bool) (time.Duration, error) {
	cfg := config{DefaultGossip: true}
	servers, err := l.cluster(1, cfg)
	if err != nil {
		return 0, err
	}
	server := servers[0]
	if !withEnsure {
		cfg.RetryJoin = []string{server.LANAddr().String()}
	}
	client, err := l.member(server, cfg)
	if err != nil {
		return 0, err
	}
	if err := l.awaitConfirmed(client); err != nil {
		return 0, err
	}
	oldAddr := client.LANAddr()
	if err := client.Move(); err != nil {
		return 0, err
	}
	failed, err := l.whenLists(server, consultest.Member{Name: client.Name(), Addr: oldAddr, Status: consultest.Failed})
	if err != nil {
		return 0, err
	}
	if err := l.sleep(down); err != nil {
		return 0, err
	}
	if err := client.Start(l.ctx); err != nil {
		return 0, err
	}
	var ensure errgroup.Group
	if withEnsure {
		ensure.Go(func() error {
			_, err := l.ours("ensure", client.URL(), server.Target()).output(l.ctx)
			return err
		})
	}
	listed, err := l.whenLists(server, consultest.Member{Name: client.Name(), Addr: client.LANAddr(), Status: consultest.Alive})
	return listed.Sub(failed.Add(reservation)), errors.Join(err, ensure.Wait())
}

func (l *lab) whenLists(server *agent, member consultest.Member) (time.Time, error) {
	for deadline := time.Now().Add(returnedPatience); time.Now().Before(deadline); {
		pool, err := server.Members()
		if err != nil || slices.Contains(pool, member) {
			return time.Now(), err
		}
		if err := l.sleep(20 * time.Millisecond); err != nil {
			return time.Time{}, err
		}
	}
	return time.Time{}, fmt.Errorf("%s did not list %v in %s", server.Name(), member, returnedPatience)
}
