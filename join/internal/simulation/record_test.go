package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxLines keeps a seed that spins from filling the memory.
const maxLines = 10000

// record is what came of one seed.
type record struct {
	seed     uint64
	began    time.Time
	only     property // the one that is judged; zero for all
	mutant   *mutant
	describe func() string // the world as it is now

	mu        sync.Mutex
	lines     []line
	counts    counts
	violation string // the first
}

// line is formatted only if somebody reads it.
type line struct {
	at     time.Time
	format string
	args   []any
}

func (r *record) logAt(at time.Time, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lines) < maxLines {
		r.lines = append(r.lines, line{at, format, args})
	}
}

func (r *record) log(format string, args ...any) { r.logAt(time.Now(), format, args...) }

func (r *record) count(what tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[what]++
}

func (r *record) fail(p property, format string, args ...any) {
	if r.only != 0 && r.only != p {
		return
	}
	what := fmt.Sprintf(format, args...)
	if r.describe != nil {
		r.log("the world is:%s", r.describe())
	}
	r.log("VIOLATION of property %d: %s", p, what)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.violation == "" {
		r.violation = fmt.Sprintf("seed %d breaks property %d (%s): %s", r.seed, p, claims[p], what)
	}
}

func (r *record) transcript() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The world tells of what it did by itself only when it is next used.
	slices.SortStableFunc(r.lines, func(a, b line) int { return a.at.Compare(b.at) })
	var text strings.Builder
	for _, l := range r.lines {
		fmt.Fprintf(&text, "%8.3fs  %s\n", l.at.Sub(r.began).Seconds(), fmt.Sprintf(l.format, l.args...))
	}
	return text.String()
}

// tally names a premise that held, or an exemption that was used.
type tally string

type counts map[tally]int

func (c counts) plus(more counts) counts {
	if c == nil {
		c = counts{}
	}
	for what, n := range more {
		c[what] += n
	}
	return c
}

func (c counts) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(&text, "%9d  %s\n", c[what], what)
	}
	return text.String()
}
