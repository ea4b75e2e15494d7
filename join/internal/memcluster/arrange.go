package memcluster

import "github.com/consul-join/consul-join/join/internal/cluster"

// Arrangement is an agent's state in a world that is still.
type Arrangement struct {
	Alive, Failed []*Agent // in its LAN list; the failed went long ago
	Snapshot      []*Agent // that it had as alive before a restart
	HadLeader     bool     // its event clock shows that

	Log   string // the name of the Raft log that it holds, if any
	Peers []*Agent
	Leads bool
	// Moved is the agent that has its data now. This one stands for the address that Raft still has.
	Moved *Agent
}

// Arrange puts the agent into a state, whatever it would take to get there.
func (a *Agent) Arrange(s Arrangement) {
	w := a.world
	w.change(func() {
		for _, other := range s.Failed {
			a.lists[cluster.LAN][other.index].status = cluster.StatusFailed
		}
		for _, other := range s.Alive {
			a.lists[cluster.LAN][other.index].status = cluster.StatusAlive
		}
		for _, other := range s.Snapshot {
			a.snapshot.alive[other.Name()], a.snapshot.past[other.Name()] = other.LANAddr(), true
		}
		a.clock.raised, a.movedTo = s.HadLeader, s.Moved
		if s.Log == "" {
			return
		}
		if w.named[s.Log] == nil {
			w.named[s.Log] = &raftLog{number: len(w.named) + 1, catalog: map[string]cluster.CatalogNode{}}
		}
		a.cluster, a.peers = w.named[s.Log], s.Peers
		if s.Leads {
			a.cluster.leader, a.cluster.peers = a, s.Peers
			a.cluster.register(w)
		}
	})
}
