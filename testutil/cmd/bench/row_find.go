package main

import (
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

const crowd = 10_000

var findRow = row{
	name: "find", measure: measureFind,
	method: "`check` with and without the search for its agent; the difference of the medians of 201 interleaved runs. " +
		"The crowd is of idle processes, which start before the agent, so that every one of them is looked at.",
}

func measureFind(l *lab) (result, error) {
	if runtime.GOOS != "linux" {
		return result{}, nil
	}
	servers, client, err := l.joinedClient(1, config{})
	if err != nil {
		return result{}, err
	}
	cost := func(work string, goal time.Duration) (line, error) {
		if err := l.awaitConfirmed(client); err != nil {
			return line{}, err
		}
		said, err := l.ours("explain", client.URL(), "--find-config", servers[0].Target()).output(l.ctx)
		if err != nil || !strings.Contains(said, "the running agent") {
			return line{}, fmt.Errorf("the agent was not found: %w\n%s", err, said)
		}
		times, err := interleave(l.ctx, floorRuns, command.time,
			l.ours("check", client.URL(), "--find-config", servers[0].Target()),
			l.ours("check", client.URL(), "--find-config=false", servers[0].Target()))
		if err != nil {
			return line{}, err
		}
		return line{
			work: work, ours: span(times[0]), peer: "without the search: " + span(times[1]),
			ratio: span(times[0]-times[1]) + " more", goal: "at most " + span(goal) + " more", met: times[0]-times[1] <= goal,
		}, nil
	}
	quiet, err := cost("`check` that finds its agent", 2*time.Millisecond)
	if err != nil {
		return result{}, err
	}
	if err := l.startCrowd(); err != nil {
		return result{}, err
	}
	if client, err = l.member(servers[0], config{}); err != nil {
		return result{}, err
	}
	crowded, err := cost("The same, among 10,000 processes", 25*time.Millisecond)
	return result{lines: []line{quiet, crowded}}, err
}

// startCrowd starts shells that wait on one pipe, so that they end with this process however it ends.
func (l *lab) startCrowd() error {
	script := fmt.Sprintf(`exec 3<&0; i=0; while [ $((i+=1)) -le %d ]; do read _ <&3 & done; echo; wait`, crowd)
	shell := exec.Command("sh", "-c", script)
	in, _ := shell.StdinPipe()
	out, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		return err
	}
	l.onClose(func() { _, _ = in.Close(), shell.Wait() })
	if _, err := io.ReadFull(out, make([]byte, 1)); err != nil {
		return fmt.Errorf("starting %d processes: %w", crowd, err)
	}
	return nil
}
