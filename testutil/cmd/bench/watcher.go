package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/consul-join/consul-join/testutil/internal/child"
)

// watcher is a running `consul-join watch`, whose log tells when each round ends.
type watcher struct {
	process *child.Process
	log     *os.File
	lines   *bufio.Scanner
}

func (l *lab) watch(url string, args ...string) (*watcher, error) {
	log, logInput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer logInput.Close()
	l.onClose(func() { log.Close() })
	cmd := l.ours("watch", url, append([]string{"--json", "--verbose"}, args...)...).prepare(l.ctx)
	cmd.Stderr = logInput
	process, err := child.Start(cmd)
	if err != nil {
		return nil, err
	}
	l.onClose(process.Kill)
	return &watcher{process: process, log: log, lines: bufio.NewScanner(log)}, nil
}

// nextRound waits for a round to end, and says whether it found the agent joined.
func (w *watcher) nextRound() (joined bool, err error) {
	if err := w.log.SetReadDeadline(time.Now().Add(2 * time.Minute)); err != nil {
		return false, err
	}
	var last string
	for w.lines.Scan() {
		last = w.lines.Text()
		var entry struct{ Msg string }
		if json.Unmarshal(w.lines.Bytes(), &entry) == nil && (entry.Msg == "joined" || entry.Msg == "not joined") {
			return entry.Msg == "joined", nil
		}
	}
	return false, fmt.Errorf("watch logged no round after %q: %w", last, errors.Join(io.ErrUnexpectedEOF, w.lines.Err()))
}

// await waits for a round with that verdict.
func (w *watcher) await(joined bool) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if got, err := w.nextRound(); got == joined || err != nil {
			return err
		}
	}
	return fmt.Errorf("after a minute, watch still logs %s", w.lines.Text())
}

// nextJoinedRound is nextRound where any other verdict would spoil the experiment.
func (w *watcher) nextJoinedRound() error {
	joined, err := w.nextRound()
	if err == nil && !joined {
		err = fmt.Errorf("watch should find the agent joined, but logged %s", w.lines.Text())
	}
	return err
}

// peak is the process's own high-water mark, which starts afresh at exec.
func (w *watcher) peak() (megabytes, error) {
	return parseKibibytes(procField(fmt.Sprintf("/proc/%d/status", w.process.PID()), `VmHWM:\s*(\d+) kB`))
}
