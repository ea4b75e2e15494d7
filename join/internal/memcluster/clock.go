package memcluster

import (
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// eventClock is Serf's, as far as it tells whether a pool has had a leader.
type eventClock struct {
	raised     bool
	sawEvent   bool      // only then does the snapshot keep the clock
	announcing bool      // a new leader's event has yet to cross the pool
	behind     time.Time // since when a member of the pool has had a higher one
}

func (c eventClock) reading() uint64 {
	if c.raised {
		return 2
	}
	return 1
}

// deliverEvents hands each new leader's event to its pool.
func (w *World) deliverEvents() {
	for _, leader := range w.agents {
		if !leader.clock.announcing {
			continue
		}
		for i, member := range w.agents {
			if leader.lists[cluster.LAN][i].alive() && leader.hears(member) {
				member.clock.raised, member.clock.sawEvent = true, true
			}
		}
		leader.clock.announcing = false
	}
}

// syncClock is the regular state exchange, by which a member hears of a higher clock in the end.
func (a *Agent) syncClock() {
	ahead := func(other *Agent) bool {
		return other.clock.raised && a.lists[cluster.LAN][other.index].alive() && a.hears(other)
	}
	if a.clock.raised || !slices.ContainsFunc(a.world.agents, ahead) {
		a.clock.behind = time.Time{}
	} else if a.world.lasted(&a.clock.behind, a.world.options.Reconnect) {
		a.clock.raised = true
		a.world.reached(a.world.now.Add(1)) // others may hear of it from this one
	}
}
