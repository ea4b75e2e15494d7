package memcluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// raftLog is one Raft log, as its last leader had it.
type raftLog struct {
	number int
	configuration
	formerPeers []*Agent
	end         cluster.LogEnd
	leader      *Agent
	quorumSince time.Time // while an election is under way
	catalog     map[string]cluster.CatalogNode
}

// noteMeetings records which logs the agent has in its pool at once.
func (a *Agent) noteMeetings() {
	var first *raftLog
	for i, server := range a.world.agents {
		if c := server.cluster; c != nil && a.lists[cluster.LAN][i].alive() && a.hears(server) {
			first = cmp.Or(first, c)
			if c != first {
				a.world.met[[2]int{first.number, c.number}], a.world.met[[2]int{c.number, first.number}] = true, true
			}
		}
	}
}

func (w *World) stepRaft() {
	for _, a := range w.agents {
		if a.cluster == nil && a.config.BootstrapExpect > 0 && a.gossiping() {
			a.bootstrap()
		}
		a.noteMeetings()
	}
	for _, c := range w.clusters {
		c.step(w)
	}
	for _, a := range w.agents {
		if !a.tokenKnown && a.process == running {
			a.tokenKnown = a.leader() != nil
		}
	}
}

// bootstrap founds a cluster once the expected servers are in the pool, unless
// one of them already has a log.
func (a *Agent) bootstrap() {
	w := a.world
	founders := []*Agent{a}
	for i, other := range w.agents {
		if a.config.BootstrapExpect == 1 || other == a || !other.config.Server || !a.lists[cluster.LAN][i].alive() {
			continue
		}
		expect := other.config.BootstrapExpect
		if other.cluster != nil || !a.reaches(other) || expect != 0 && expect != a.config.BootstrapExpect {
			return
		}
		founders = append(founders, other)
	}
	if len(founders) < a.config.BootstrapExpect {
		return
	}
	c := &raftLog{number: len(w.clusters) + 1, catalog: map[string]cluster.CatalogNode{}}
	c.peers, c.end = founders, cluster.LogEnd{Term: 1, Index: 1}
	w.clusters = append(w.clusters, c)
	w.log("%s found cluster %d", founders, c.number)
	for _, founder := range founders {
		c.replicate(founder)
	}
}

func (c *raftLog) step(w *World) {
	if c.leader != nil && !c.hasQuorum(c.leader) {
		w.log("cluster %d loses its leader", c.number)
		c.leader = nil
	}
	if c.leader == nil {
		candidate := slices.IndexFunc(c.peers, func(peer *Agent) bool {
			return c.votes(peer) && c.hasQuorum(peer.current())
		})
		if candidate < 0 {
			c.quorumSince = time.Time{}
			return
		}
		if !w.lasted(&c.quorumSince, w.options.Election) {
			return
		}
		c.elect(c.peers[candidate].current())
	}
	c.reconcile(w)
}

func (c *raftLog) elect(leader *Agent) {
	leader.world.log("%s leads cluster %d", leader, c.number)
	c.leader, c.quorumSince = leader, time.Time{}
	c.end = cluster.LogEnd{Term: c.end.Term + 1, Index: c.end.Index + 1}
	c.replicate(leader)
	leader.clock = eventClock{raised: true, sawEvent: true, announcing: true}
	leader.world.announce()
	leader.world.reached(leader.world.spreadAt)
}

// hasQuorum reports whether most voters can reach the candidate, and have no more recent log.
func (c *raftLog) hasQuorum(candidate *Agent) bool {
	votes := 0
	for _, peer := range c.peers {
		now := peer.current()
		// Raft finds a peer that has moved through gossip.
		found := candidate.reaches(now) && (now == peer || candidate.lists[cluster.LAN][now.index].alive())
		// A wiped server has no configuration, and so votes for anyone who asks.
		agrees := now.cluster == nil || now.cluster == c && now.logEnd.Compare(candidate.logEnd) <= 0
		if found && agrees && c.votes(peer) {
			votes++
		}
	}
	return candidate.cluster == c && 2*votes > len(c.peers)-len(c.nonVoters)
}

// current follows the agent's data through its moves.
func (a *Agent) current() *Agent {
	for a.movedTo != nil {
		a = a.movedTo
	}
	return a
}

// register makes the catalog agree with the leader's pool.
func (c *raftLog) register(w *World) {
	maps.DeleteFunc(c.catalog, func(name string, _ cluster.CatalogNode) bool {
		return !slices.ContainsFunc(w.agents, func(a *Agent) bool {
			return c.leader.lists[cluster.LAN][a.index].status != 0 && a.Name() == name
		})
	})
	for i, member := range w.agents {
		e, name := c.leader.lists[cluster.LAN][i], member.Name()
		known := c.catalog[name]
		switch {
		case e.alive() && !e.leaving && (!known.Alive || known.ID == member.config.NodeID):
			c.catalog[name] = cluster.CatalogNode{Found: true, ID: member.config.NodeID, IP: member.IP(), Admitted: true,
				Alive: true}
		case e.status == cluster.StatusFailed && known.Found:
			known.Alive = false
			c.catalog[name] = known
		case e.status == cluster.StatusLeft:
			delete(c.catalog, name)
		}
		if c.catalog[name] != known {
			c.end.Index++
		}
	}
}

// reconcile makes the leader's pool its peers, as the leader and Autopilot do.
func (c *raftLog) reconcile(w *World) {
	list := c.leader.lists[cluster.LAN]
	for i, server := range w.agents {
		if !server.config.Server || !list[i].alive() || !c.leader.reaches(server) {
			continue
		}
		if server.cluster != c && server.hasRivalBootstrap(c.leader) {
			continue
		}
		if rival := server.cluster; rival != nil && rival != c {
			if rival.leader != nil && rival.number < c.number {
				continue // of two leaders in one pool, that of the older cluster wins
			}
			w.log("cluster %d overwrites the log of %s", c.number, server)
			w.reached(w.now.Add(1)) // the other cluster may have lost its quorum
		}
		c.addPeer(w, server)
	}

	c.register(w)
	c.dropDeadPeers(w)
	c.promote(w)
	for _, peer := range c.peers {
		wiped := peer.cluster == nil
		if (peer.cluster == c || wiped) && c.leader.reaches(peer) {
			c.replicate(peer)
		}
	}
}

// addPeer makes a server a peer, in place of any that had its address. One that has only moved keeps its vote.
func (c *raftLog) addPeer(w *World, server *Agent) {
	if !slices.Contains(c.peers, server) {
		w.log("%s becomes a peer of cluster %d", server, c.number)
		votes := slices.ContainsFunc(c.peers, func(peer *Agent) bool { return peer.current() == server && c.votes(peer) })
		replaced := func(peer *Agent) bool { return peer.IP() == server.IP() || peer.current() == server }
		c.reconfigure(c.without(replaced).with(server, votes))
		server.stableSince = time.Time{}
	}
	c.replicate(server)
}

// promote gives a vote to each peer that has been healthy for long enough, as Autopilot does.
func (c *raftLog) promote(w *World) {
	for _, peer := range c.nonVoters {
		if peer.cluster != c || !c.leader.reaches(peer) {
			peer.stableSince = time.Time{}
		} else if w.lasted(&peer.stableSince, w.options.Promotion) {
			w.log("%s becomes a voter of cluster %d", peer, c.number)
			c.reconfigure(c.without(func(other *Agent) bool { return other == peer }).with(peer, true))
		}
	}
}

// hasRivalBootstrap is why a leader won't add a server: it elects itself, and so does another in the pool.
func (a *Agent) hasRivalBootstrap(leader *Agent) bool {
	return a.config.BootstrapExpect == 1 && slices.ContainsFunc(a.world.agents, func(other *Agent) bool {
		return other.config.BootstrapExpect == 1 && other.Name() != a.Name() && leader.lists[cluster.LAN][other.index].alive()
	})
}

// dropDeadPeers removes the peers that have gone from the leader's pool, as
// long as they are a minority.
func (c *raftLog) dropDeadPeers(w *World) {
	dead := func(peer *Agent) bool { return !c.leader.lists[cluster.LAN][peer.index].alive() }
	if !slices.ContainsFunc(c.peers, dead) {
		return
	}
	if kept := c.without(dead); 2*len(kept.peers) > len(c.peers) {
		w.log("cluster %d drops dead peers, and keeps %s", c.number, kept.peers)
		c.reconfigure(kept)
		w.reached(w.now.Add(1)) // the quorum has changed
	}
}

// server gives the server that answers the agent's questions about Raft: the
// agent itself, else the best of those that it lists as alive, else nil.
func (a *Agent) server() *Agent {
	if a.config.Server {
		return a
	}
	var best *Agent
	for i, other := range a.world.agents {
		if other.config.Server && a.lists[cluster.LAN][i].alive() {
			// RPC goes by address, so whichever server holds that now answers.
			if host := a.world.hosts[other.IP()]; host.config.Server && host.config.Datacenter == a.config.Datacenter {
				other = host
			}
			if a.reaches(other) {
				return other
			}
			best = other
		}
	}
	return best
}

func (a *Agent) leader() *Agent {
	server := a.server()
	if server == nil || server.cluster == nil || !a.reaches(server) {
		return nil
	}
	c := server.cluster
	if c.leader == nil || !server.reaches(c.leader) || !slices.Contains(c.peers, server) {
		return nil
	}
	return c.leader
}
