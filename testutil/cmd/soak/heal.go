package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/consul-join/consul-join/testutil/consultest"
)

const (
	// allowance is how much longer than its timer a cause may hold up a heal.
	allowance = 2 * time.Second

	// The timers are those of fifteen agents with consultest's gossip settings.
	gossipTime = 8 * 50 * time.Millisecond
	probeRound = (servers + clients) * 300 * time.Millisecond
	// longestSuspicion is one that nobody confirms: suspicion_mult * log10(members) * probe_interval, times six.
	longestSuspicion = 6400 * time.Millisecond
	pushPullInterval = 30 * time.Second
)

// cause is a reason why the agents are not one pool yet, with the Consul timer that ends it.
type cause struct {
	name, timer string
	limit       time.Duration
}

const pushPull = "the next push/pull, which for a new process is 30 to 60 s after its start"

var (
	// Only a join ends this, so all but the spreading of the news is consul-join's time.
	apart     = cause{"Agents had yet to be joined", "eight turns of gossip_interval", gossipTime}
	unnoticed = cause{"A dead agent was listed as alive", "probes and a suspicion", probeRound + longestSuspicion}
	// Gossip is sent a few times to members picked at random. An agent that it misses waits for a whole exchange.
	missed = cause{"The gossip of an arrival missed a member", pushPull, pushPullInterval}
	// Only its own denial brings back an agent that was declared dead. If it rejoins through one
	// that was down too, it does not hear of its death, and the others take its arrival for old news.
	undenied = cause{"A restarted agent had not denied its death", pushPull, pushPullInterval}

	causes = []cause{apart, unnoticed, missed, undenied}
)

// delay is the last sight of a cause in one heal.
type delay struct {
	cause
	until    time.Duration // from the end of the burst
	due      time.Duration // the same, for when its timer ends
	evidence string
	host     *host // whose timer it is
}

func (d delay) overdue() bool { return d.until > d.due+allowance }

func (d delay) String() string {
	return fmt.Sprintf("%s until %.1f s: %s. The timer is %s: %.1f s",
		d.name, d.until.Seconds(), d.evidence, d.timer, d.due.Seconds())
}

// heal is the time from the end of a burst to one pool, and what it was spent on.
type heal struct {
	took   time.Duration
	delays map[cause]delay
}

// inOrder puts the cause that ended last at the end.
func (h heal) inOrder() []delay {
	return slices.SortedFunc(maps.Values(h.delays), func(a, b delay) int { return int(a.until - b.until) })
}

// awaitOnePool polls until every agent lists every other, and no replaced one, as alive.
func (f *fleet) awaitOnePool(ctx context.Context) (heal, error) {
	h := heal{delays: map[cause]delay{}}
	for began := time.Now(); ; {
		h.took = time.Since(began)
		found, err := f.delays(ctx)
		if err != nil || len(found) == 0 {
			return h, err
		}
		for _, d := range found {
			if d.until, d.due = h.took, d.limit; d.timer == pushPull {
				d.due = max(d.due, d.host.started.Add(2*pushPullInterval).Sub(began))
			}
			if worst := h.delays[d.cause]; !worst.overdue() || d.overdue() {
				h.delays[d.cause] = d
			}
		}
		if h.took > settleLimit {
			return h, fmt.Errorf("after %s: %s; %s", settleLimit, found[0].evidence, found[0].host.endOfLog())
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return h, err
		}
	}
}

// delays gives all that stands between the agents' lists and one pool.
func (f *fleet) delays(ctx context.Context) (found []delay, err error) {
	lists := map[*host]consultest.Pool{}
	for _, h := range f.hosts {
		if h.watcher.Exited() {
			return nil, fmt.Errorf("a watcher exited with %d; %s", h.watcher.Wait(), h.endOfLog())
		}
		if lists[h], err = h.agent.Members(); err != nil {
			return nil, err
		}
	}
	group := f.largestGroup(lists)
	for _, h := range f.hosts {
		note := func(c cause, format string, args ...any) {
			found = append(found, delay{cause: c, host: h, evidence: h.agent.Name() + " " + fmt.Sprintf(format, args...)})
		}
		if !slices.Contains(group, h) {
			note(apart, "is outside the pool of %d", len(group))
			continue
		}
		gone := lists[h].Alive()
		for _, other := range f.hosts {
			name := other.agent.Name()
			gone = slices.DeleteFunc(gone, func(listed string) bool { return listed == name })
			switch status := lists[h].Status(name); {
			case status == consultest.Alive, !slices.Contains(group, other):
			case status == consultest.Absent:
				note(missed, "does not list %s", name)
			case status != consultest.Leaving:
				note(undenied, "lists %s as %s", name, status)
				found[len(found)-1].host = other
			default:
				// Serf can go on showing a restarted member as leaving, when the leader's removal of its old
				// self outranks its return. That passes only where the watchers on both sides are confirmed.
				if err := errors.Join(other.confirmed(ctx), h.confirmed(ctx)); err != nil {
					note(apart, "lists %s as leaving, and %v", name, err)
				}
			}
		}
		if len(gone) > 0 {
			note(unnoticed, "lists %v", gone)
		}
	}
	return found, nil
}

// largestGroup gives the most agents that are linked by listing each other, so that gossip can reach them all.
func (f *fleet) largestGroup(lists map[*host]consultest.Pool) (largest []*host) {
	gossipsTo := func(a, b *host) bool {
		status := lists[a].Status(b.agent.Name())
		return status == consultest.Alive || status == consultest.Leaving
	}
	for _, first := range f.hosts {
		group := []*host{first}
		for i := 0; i < len(group); i++ {
			for _, h := range f.hosts {
				if gossipsTo(group[i], h) && gossipsTo(h, group[i]) && !slices.Contains(group, h) {
					group = append(group, h)
				}
			}
		}
		if len(group) > len(largest) {
			largest = group
		}
	}
	return largest
}

// judgeHeals prints what the heals were spent on, and fails if a cause outlasted its timer.
func judgeHeals(out io.Writer, title string, heals []heal) error {
	var times []time.Duration
	for _, h := range heals {
		times = append(times, h.took)
	}
	fmt.Fprintf(out, "\n%s: %d bursts. From the end of a burst to one pool: median %.1f s, longest %.1f s.\n\n",
		title, len(heals), median(times).Seconds(), slices.Max(times).Seconds())
	fmt.Fprintln(out, "| Cause | Consul's timer | Heals over 2 s | Longest | Overdue |\n|---|---|---|---|---|")
	var errs []error
	for _, c := range causes {
		var slow, overdue int
		var longest time.Duration
		for i, h := range heals {
			d := h.delays[c]
			if longest = max(longest, d.until); d.until > allowance {
				slow++
			}
			if d.overdue() {
				overdue++
				errs = append(errs, fmt.Errorf("heal %d was overdue: %s", i+1, d))
			}
		}
		fmt.Fprintf(out, "| %s | %.1f s: %s | %d | %.1f s | %d |\n",
			c.name, c.limit.Seconds(), c.timer, slow, longest.Seconds(), overdue)
	}
	return errors.Join(errs...)
}
