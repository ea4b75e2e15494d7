package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	floorRuns = 201
	floorGoal = 1.4
)

var floorRow = row{
	name: "floor", measure: measureFloor,
	method: "As `check`, with the agent's configuration found, beside " +
		"a Go program that only makes the same requests and discards the answers. " +
		"It makes them in turn, or all at once, which `check` can't, since two need the name that another gives. Medians of 201 interleaved runs.",
}

func measureFloor(l *lab) (result, error) {
	floor, err := l.buildFloor()
	if err != nil {
		return result{}, err
	}
	servers, client, err := l.joinedClient(3, config{})
	if err != nil {
		return result{}, err
	}
	var urls command
	err = consultest.Poll(l.ctx, func() (err error) { // until each server has the client in its catalog
		urls, err = l.requestsOfCheck(client, servers[0].Target())
		return err
	})
	if err != nil {
		return result{}, err
	}
	times, err := interleave(l.ctx, floorRuns, command.time,
		l.ours("check", client.URL(), "--find-config", servers[0].Target()),
		slices.Concat(command{floor, "in-turn"}, urls), slices.Concat(command{floor, "at-once"}, urls))
	if err != nil {
		return result{}, err
	}
	beside := func(how string, floor time.Duration) line {
		ratio := float64(times[0]) / float64(floor)
		return line{
			work: "`check IP` when joined", ours: span(times[0]), peer: fmt.Sprintf("its %d requests %s: %s", len(urls), how, span(floor)),
			ratio: fmt.Sprintf("%.2f times as long", ratio), goal: fmt.Sprintf("at most %g times", floorGoal), met: ratio <= floorGoal,
		}
	}
	return result{lines: []line{beside("in turn", times[1]), beside("at once", times[2])}}, nil
}

func (l *lab) buildFloor() (string, error) {
	dir, err := os.MkdirTemp("", "floor")
	if err != nil {
		return "", err
	}
	l.onClose(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "floor")
	build := command{"go", "build", "-ldflags", "-s -w", "-o", path, "github.com/consul-join/consul-join/testutil/cmd/floor"}.prepare(l.ctx)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the floor: %w\n%s", err, out)
	}
	return path, nil
}

// requestsOfCheck lists what a confirmed check asks of the agent, and has a proxy verify the list.
func (l *lab) requestsOfCheck(client *agent, target string) (urls command, err error) {
	proxy, err := l.apiProxy(client)
	if err != nil {
		return nil, err
	}
	if err := l.awaitConfirmed(client, l.ours("check", proxy.URL(), target)); err != nil {
		return nil, err
	}
	node := client.Name() + "?stale"
	requests := []string{selfPath, statusPath + "leader", statusPath + "peers", catalogPath + node, healthPath + node}
	for _, request := range requests {
		if path, _, _ := strings.Cut(request, "?"); proxy.Requests(path) != 1 || proxy.Requests("/") != len(requests) {
			return nil, fmt.Errorf("check no longer makes just these requests, once each: %v", requests)
		}
		urls = append(urls, client.URL()+request)
	}
	return urls, nil
}
