package memcluster

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// configuration is one Raft configuration. Its lists are replaced, never edited.
type configuration struct {
	peers     []*Agent
	nonVoters []*Agent // among the peers
}

func (c configuration) votes(peer *Agent) bool {
	return slices.Contains(c.peers, peer) && !slices.Contains(c.nonVoters, peer)
}

func (c configuration) voters() []*Agent { return cluster.Where(c.peers, c.votes) }

func (c configuration) without(gone func(*Agent) bool) configuration {
	return configuration{
		peers:     slices.DeleteFunc(slices.Clone(c.peers), gone),
		nonVoters: slices.DeleteFunc(slices.Clone(c.nonVoters), gone),
	}
}

func (c configuration) with(server *Agent, votes bool) configuration {
	c.peers = append(slices.Clip(c.peers), server)
	if !votes {
		c.nonVoters = append(slices.Clip(c.nonVoters), server)
	}
	return c
}

func (c configuration) raftPeers() (peers []cluster.RaftPeer) {
	for _, peer := range c.peers {
		peers = append(peers, cluster.RaftPeer{ID: peer.config.NodeID, Addr: peer.RPCAddr(), Voter: c.votes(peer)})
	}
	return peers
}

// raftStore is a server's raft directory. The zero value is empty.
type raftStore struct {
	cluster       *raftLog
	configuration // the latest
	// formerPeers are named only by older configurations, which stay in the log.
	formerPeers []*Agent
	logEnd      cluster.LogEnd
}

// replicate gives a server all of its leader's log.
func (c *raftLog) replicate(server *Agent) {
	server.raftStore = raftStore{cluster: c, configuration: c.configuration, formerPeers: c.formerPeers, logEnd: c.end}
}

// reconfigure appends a configuration to the log.
func (c *raftLog) reconfigure(next configuration) {
	for _, peer := range c.peers {
		if !slices.Contains(next.peers, peer) {
			c.formerPeers = append(slices.Clip(c.formerPeers), peer)
		}
	}
	c.configuration = next
	c.end.Index++
}

// WipeRaft crashes a server, and deletes its raft directory. It keeps its node ID and its Serf snapshot.
func (a *Agent) WipeRaft() {
	a.world.change(func() {
		a.world.log("%s crashes, and loses its raft directory", a)
		a.halt(stopped)
		a.raftStore = raftStore{}
	})
}
