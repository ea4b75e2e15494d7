package memcluster

import (
	"net/netip"

	"github.com/consul-join/consul-join/join"
)

// State is the truth about an agent. Reading it takes no time, needs no token,
// and counts as no request.
type State struct {
	Running bool // and neither paused nor out of gossip
	Token   Token
	// The other members, by the status that the agent gives them.
	Alive, Failed, Left []*Agent

	Leader *Agent // as the status API would give it
	// Cluster numbers the Raft log that a server holds, from 1. It is zero on a
	// client, and on a server that has none yet.
	Cluster int
	Peers   []*Agent // as a server last heard them
}

// State returns the truth about the agent and one of its pools.
func (a *Agent) State(pool join.Pool) State {
	a.world.lock()
	defer a.world.unlock()
	state := State{Running: a.gossiping(), Token: a.token, Leader: a.leader(), Peers: a.peers}
	if a.cluster != nil {
		state.Cluster = a.cluster.number
	}
	for i, other := range a.world.agents {
		switch e := a.lists[pool][i]; {
		case other == a:
		case e.alive():
			state.Alive = append(state.Alive, other)
		case e.status == join.StatusFailed:
			state.Failed = append(state.Failed, other)
		case e.status == join.StatusLeft:
			state.Left = append(state.Left, other)
		}
	}
	return state
}

// Behind returns the agents that may answer this one's gossip at an address.
func (a *Agent) Behind(addr netip.AddrPort) []*Agent {
	a.world.lock()
	defer a.world.unlock()
	var agents []*Agent
	for _, to := range a.routes(addr) {
		if to.answer == gossips {
			agents = append(agents, to.agent)
		}
	}
	return agents
}

// Settled reports whether the world will stay as it is until something changes it.
func (w *World) Settled() bool {
	w.lock()
	defer w.unlock()
	return w.due.IsZero()
}

// Version is a number that stays the same only while nothing in the world changes.
func (w *World) Version() int {
	w.lock()
	defer w.unlock()
	return w.version
}
