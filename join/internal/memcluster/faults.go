package memcluster

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Start starts an agent that is down. It keeps its Raft log, and rejoins
// through its snapshot. It takes its IP over from any other
// agent, which is powered off.
func (a *Agent) Start() { a.world.change(a.start) }

func (a *Agent) start() {
	if a.process == running || a.process == paused {
		return
	}
	w := a.world
	if former := w.hosts[a.IP()]; former != nil && former != a {
		former.halt(poweredOff)
	}
	w.log("%s starts", a)
	w.hosts[a.IP()] = a
	a.process, a.tokenKnown, a.gossipEnds, a.busyUntil = running, false, time.Time{}, [2]time.Time{}
	a.clock = eventClock{raised: a.clock.sawEvent, sawEvent: a.clock.sawEvent}
	wan := slices.Clone(a.lists[cluster.WAN])
	for _, pool := range a.pools() {
		clear(a.lists[pool])
		a.lists[pool][a.index].status = cluster.StatusAlive
	}
	a.metAServer = false
	a.beginRejoining()
	for i, known := range wan {
		if other := w.agents[i]; known.alive() && other != a && a.hears(other) {
			a.exchange(other, cluster.WAN)
		}
	}
}

// Crash kills the agent. Its host then refuses connections.
func (a *Agent) Crash() {
	a.world.change(func() {
		a.world.log("%s crashes", a)
		a.halt(stopped)
	})
}

// PowerOff kills the agent's host, which then answers nothing.
func (a *Agent) PowerOff() {
	a.world.change(func() {
		a.world.log("%s loses power", a)
		a.halt(poweredOff)
	})
}

// Leave stops the agent gracefully: its pools mark it left, and it forgets them.
func (a *Agent) Leave() {
	a.world.change(func() {
		a.world.log("%s leaves", a)
		a.saveSnapshot()
		if len(a.snapshot.alive) > 0 {
			a.snapshot = newSnapshot()
		}
		for _, pool := range a.pools() {
			for _, other := range a.world.agents {
				if other.lists[pool][a.index].alive() && a.hears(other) {
					other.lists[pool][a.index] = entry{status: cluster.StatusLeft}
				}
			}
			clear(a.lists[pool])
		}
		a.clock = eventClock{}
		a.halt(stopped)
	})
}

func (a *Agent) halt(next process) {
	a.saveSnapshot()
	if a.process == paused {
		close(a.resumed)
	}
	a.process, a.rejoining = next, nil
	for _, pending := range a.world.joins {
		if pending.agent == a {
			pending.err = errAgentDown
		}
	}
}

// Pause freezes a running agent, as SIGSTOP does.
func (a *Agent) Pause() {
	a.world.change(func() {
		if a.process == running {
			a.world.log("%s is paused", a)
			a.process, a.resumed = paused, make(chan struct{})
		}
	})
}

// Resume ends a pause.
func (a *Agent) Resume() {
	a.world.change(func() {
		if a.process == paused {
			a.world.log("%s resumes", a)
			a.process = running
			close(a.resumed)
		}
	})
}

// Move crashes the agent, and returns it with its data at a new IP, unstarted.
func (a *Agent) Move() *Agent {
	a.Crash()
	config := a.config
	config.IP, config.Unstarted = netip.Addr{}, true
	moved := a.world.Add(config)
	a.world.change(func() {
		a.world.log("%s is now %s", a, moved)
		moved.raftStore, moved.clock = a.raftStore, a.clock
		moved.snapshot, a.snapshot = a.snapshot, newSnapshot()
		for pool, snapshot := range a.lists {
			moved.lists[pool] = slices.Clone(snapshot)
		}
		a.raftStore, a.movedTo = raftStore{}, moved
	})
	return moved
}

// MarkLeaving has the agent show an alive member as leaving, as stale news of a leave does.
func (a *Agent) MarkLeaving(member *Agent) {
	a.world.change(func() {
		if e := &a.lists[cluster.LAN][member.index]; e.alive() && member != a {
			a.world.log("%s takes %s for leaving", a, member)
			e.leaving = true
		}
	})
}

// SetToken changes what callers of the agent's API present.
func (a *Agent) SetToken(token Token) { a.world.change(func() { a.token = token }) }

// Partition cuts the agents' hosts off from all others, but not from each other.
func (w *World) Partition(agents ...*Agent) {
	w.change(func() {
		w.log("%s are cut off", agents)
		zone := 1
		for _, a := range w.agents {
			zone = max(zone, a.zone+1)
		}
		for _, a := range agents {
			a.zone = zone
		}
	})
}

// Heal ends every partition.
func (w *World) Heal() {
	w.change(func() {
		w.log("partitions heal")
		for _, a := range w.agents {
			a.zone = 0
		}
	})
}
