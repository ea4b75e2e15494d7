package memcluster

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// State is the truth about an agent. Reading it takes no time, needs no token,
// and counts as no request. Its lists must not be edited.
type State struct {
	Running bool // and neither paused nor out of gossip
	Paused  bool
	Stopped bool // it has no process
	Token   Token
	// LooksNew is set while its event clock shows no leader in the past.
	LooksNew bool
	// The other members, by the status that the agent gives them.
	Alive, Failed, Left []*Agent

	Leader *Agent // as the status API would give it
	// NameInUse is set while the catalog holds its name alive under another node ID.
	NameInUse bool
	// Cluster numbers the Raft log that a server holds, from 1. It is zero on a
	// client, and on a server that has none yet.
	Cluster int
	Data    int      // the same, wherever it has moved since
	Removed bool     // it holds a log whose leader has dropped it
	Peers   []*Agent // as a server last heard them
}

// State returns the truth about the agent and one of its pools.
func (a *Agent) State(pool cluster.Pool) State {
	a.world.lock()
	defer a.world.unlock()
	if known := &a.states[pool]; known.version == a.world.version {
		return known.State
	}
	state := State{Running: a.gossiping(), Paused: a.process == paused, LooksNew: !a.clock.raised, Token: a.token, Leader: a.leader(), Peers: a.peers}
	state.Stopped = a.process == stopped || a.process == poweredOff
	if held := a.current().cluster; held != nil {
		state.Data = held.number
	}
	if a.cluster != nil {
		state.Cluster = a.cluster.number
		state.Removed = !slices.ContainsFunc(a.cluster.peers, func(peer *Agent) bool { return peer.current() == a })
	}
	for i, other := range a.world.agents {
		switch e := a.lists[pool][i]; {
		case other == a:
		case e.alive():
			state.Alive = append(state.Alive, other)
		case e.status == cluster.StatusFailed:
			state.Failed = append(state.Failed, other)
		case e.status == cluster.StatusLeft:
			state.Left = append(state.Left, other)
		}
	}
	if state.Leader != nil {
		node := state.Leader.cluster.catalog[a.Name()]
		state.NameInUse = node.Alive && node.ID != a.config.NodeID
	}
	state.Alive, state.Failed, state.Left = slices.Clip(state.Alive), slices.Clip(state.Failed), slices.Clip(state.Left)
	a.states[pool] = knownState{state, a.world.version}
	return state
}

// knownState holds until the world next changes.
type knownState struct {
	State
	version int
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

// Stalls reports whether a connection from an agent to an address may be accepted and never answered.
func (w *World) Stalls(from *Agent, addr netip.AddrPort) bool {
	w.lock()
	defer w.unlock()
	return slices.ContainsFunc(from.routes(addr), func(to destination) bool { return to.answer == stalls })
}

// HaveMet reports whether servers with these two Raft logs have ever been in one pool.
func (w *World) HaveMet(one, other int) bool {
	w.lock()
	defer w.unlock()
	return w.met[[2]int{one, other}]
}

// Agents returns every agent that was ever added.
func (w *World) Agents() []*Agent {
	w.lock()
	defer w.unlock()
	return slices.Clone(w.agents)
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
