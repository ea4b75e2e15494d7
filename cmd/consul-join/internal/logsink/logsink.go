// Package logsink stands between the program and standard error, whose reader
// may have gone or stopped reading. Joining must not depend on either.
package logsink

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	backlog = 1024 // writes
	// patience is how long a write waits, which keeps it in order with standard output.
	patience = 200 * time.Millisecond
	lastCall = 2 * time.Second
)

// Sink is a writer that never fails, and waits only for a reader that keeps up.
// What does not fit its backlog is dropped, and counted in a later line.
type Sink struct {
	out   io.Writer
	queue chan entry
	start sync.Once

	mu       sync.Mutex
	last     chan struct{} // closed once all that was queued is written
	stalled  bool
	lost     int
	lossNote func(lost int) string
}

type entry struct {
	text    []byte
	written chan struct{}
}

// New makes a sink in front of out.
func New(out io.Writer) *Sink {
	s := &Sink{out: out, queue: make(chan entry, backlog), last: make(chan struct{})}
	close(s.last)
	s.lossNote = func(lost int) string {
		return fmt.Sprintf("warning: %d lines were dropped, since nothing read them\n", lost)
	}
	return s
}

// SetLossNote words the line that counts what was dropped.
func (s *Sink) SetLossNote(note func(lost int) string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lossNote = note
}

func (s *Sink) Write(text []byte) (int, error) {
	s.start.Do(func() { go s.drain() })
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.last:
		s.stalled = false
	default:
	}
	next := entry{slices.Clone(text), make(chan struct{})}
	if s.lost > 0 {
		next.text = append([]byte(s.lossNote(s.lost)), text...)
	}
	select {
	case s.queue <- next:
		s.last, s.lost = next.written, 0
		s.stalled = s.stalled || !s.await(patience)
	default:
		s.lost++
	}
	return len(text), nil
}

// Flush gives a slow reader a last moment, before the program ends.
func (s *Sink) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.await(lastCall)
}

func (s *Sink) await(limit time.Duration) (written bool) {
	select {
	case <-s.last:
		return true
	case <-time.After(limit):
		return false
	}
}

func (s *Sink) drain() {
	for next := range s.queue {
		_, _ = s.out.Write(next.text) // there is nowhere left to report a failure
		close(next.written)
	}
}
