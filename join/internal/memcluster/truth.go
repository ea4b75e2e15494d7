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
	// MetAServer is set once it has listed another server as alive, since its start.
	MetAServer bool
	// Rejoining are the addresses in its snapshot that Serf has yet to try.
	Rejoining []netip.AddrPort
	// The other members, by the status that the agent gives them.
	Alive, Failed, Left []*Agent
	Pool                []*Agent // Alive, and then the agent
	Servers             []*Agent // in Pool
	// Logs are those of the Servers that run. ListedLogs are those of them all, wherever they have moved.
	Logs, ListedLogs []int

	Leader *Agent // as the status API would give it
	// NameInUse is set while the catalog holds its name alive under another node ID.
	NameInUse bool
	// Cluster numbers the Raft log that a server holds, from 1. It is zero on a
	// client, and on a server that has none yet.
	Cluster int
	LogEnd  cluster.LogEnd
	Led     bool     // the cluster of that log has a leader, be it out of reach
	Removed bool     // it holds a log whose leader has dropped it
	Peers   []*Agent // in the latest configuration that it holds
	// FormerPeers are in its older configurations, which its store keeps too.
	FormerPeers []*Agent
	// Voters are those of its cluster, as the last leader had them, and where they are now.
	Voters []*Agent
}

// State returns the truth about the agent and one of its pools.
func (a *Agent) State(pool cluster.Pool) *State {
	a.world.lock()
	defer a.world.unlock()
	known := &a.states[pool]
	if known.version != a.world.version {
		*known = knownState{a.state(pool), a.world.version}
	}
	return known.State
}

// knownState holds until the world next changes.
type knownState struct {
	*State
	version int
}

func (a *Agent) state(pool cluster.Pool) *State {
	s := &State{
		Running: a.gossiping(), Paused: a.process == paused, Stopped: a.process == stopped || a.process == poweredOff,
		Token: a.token, LooksNew: !a.clock.raised, MetAServer: a.metAServer, Rejoining: a.rejoining,
		Leader: a.leader(), LogEnd: a.logEnd, Peers: a.peers, FormerPeers: a.formerPeers,
	}
	if a.cluster != nil {
		s.Cluster, s.Led = a.cluster.number, a.cluster.leader != nil
		s.Removed = !slices.ContainsFunc(a.cluster.peers, func(peer *Agent) bool { return peer.current() == a })
		for _, voter := range a.cluster.voters() {
			s.Voters = append(s.Voters, voter.current())
		}
	}
	if s.Leader != nil {
		node := s.Leader.cluster.catalog[a.Name()]
		s.NameInUse = node.Alive && node.ID != a.config.NodeID
	}

	alive := make([]*Agent, 0, len(a.world.agents))
	for i, other := range a.world.agents {
		switch e := a.lists[pool][i]; {
		case other == a:
		case e.alive():
			alive = append(alive, other)
		case e.status == cluster.StatusFailed:
			s.Failed = append(s.Failed, other)
		case e.status == cluster.StatusLeft:
			s.Left = append(s.Left, other)
		}
	}
	s.Alive = slices.Clip(alive)
	alive = append(alive, a)
	s.Pool = slices.Clip(alive)
	s.Servers = cluster.Where(s.Pool, func(member *Agent) bool { return member.config.Server })
	for _, server := range s.Servers {
		s.ListedLogs = withLog(s.ListedLogs, server.current().cluster)
		if server.gossiping() {
			s.Logs = withLog(s.Logs, server.cluster)
		}
	}
	return s
}

func withLog(numbers []int, log *raftLog) []int {
	if log == nil || slices.Contains(numbers, log.number) {
		return numbers
	}
	return append(slices.Clip(numbers), log.number)
}

// Current returns the agent that has this one's data now, which is itself unless it has moved.
func (a *Agent) Current() *Agent {
	a.world.lock()
	defer a.world.unlock()
	return a.current()
}

// Reaches reports whether two agents run, with a network between them.
func (a *Agent) Reaches(other *Agent) bool {
	a.world.lock()
	defer a.world.unlock()
	return a.reaches(other)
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

// HoldsUp reports whether a join of an address may wait for [DeadAddressHold], and then fail.
func (w *World) HoldsUp(from *Agent, addr netip.AddrPort) bool {
	w.lock()
	defer w.unlock()
	return slices.ContainsFunc(from.routes(addr), func(to destination) bool {
		return to.answer == stalls || to.answer == silent
	})
}

// Record returns what a name stands for.
func (w *World) Record(name string) Record {
	w.lock()
	defer w.unlock()
	return w.names[name]
}

// HaveMet reports whether servers with these two Raft logs have ever been in one pool.
func (w *World) HaveMet(one, other int) bool {
	w.lock()
	defer w.unlock()
	return w.met[[2]int{one, other}]
}

// Agents returns every agent that was ever added. The list must not be edited.
func (w *World) Agents() []*Agent {
	w.lock()
	defer w.unlock()
	return slices.Clip(w.agents)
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
