package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/testutil/memcluster"
)

// The words of the properties, defined by what is true of the world. The rule
// has to infer the same things from addresses, names and tags.

// side is the cluster that an agent belongs to.
type side struct {
	at          time.Time
	established bool
	logs        []int // the Raft logs held in its pool
}

// sideOf finds an agent established when it has a leader, or shares a pool
// with a running server that holds a Raft log, or is such a server and not alone.
func sideOf(agent *memcluster.Agent) side {
	state := agent.State(join.LAN)
	s := side{at: time.Now(), logs: logsInPool(agent)}
	s.established = state.Leader != nil || len(s.logs) > 0 && len(state.Alive) > 0
	return s
}

// logsInPool numbers the Raft logs of the running servers in an agent's pool.
func logsInPool(agent *memcluster.Agent) []int {
	var logs []int
	for _, server := range serversInPool(agent) {
		if state := server.State(join.LAN); state.Running && state.Cluster != 0 && !slices.Contains(logs, state.Cluster) {
			logs = append(logs, state.Cluster)
		}
	}
	return logs
}

// peersInPool gives every Raft peer that a server in an agent's pool has heard of.
func peersInPool(agent *memcluster.Agent) []*memcluster.Agent {
	var peers []*memcluster.Agent
	for _, server := range serversInPool(agent) {
		peers = append(peers, server.State(join.LAN).Peers...)
	}
	return peers
}

// agreedPeers gives the Raft peers that every server in an agent's pool has heard of.
func agreedPeers(agent *memcluster.Agent) []*memcluster.Agent {
	peers := peersInPool(agent)
	for _, server := range serversInPool(agent) {
		known := server.State(join.LAN).Peers
		peers = slices.DeleteFunc(peers, func(peer *memcluster.Agent) bool { return !slices.Contains(known, peer) })
	}
	return peers
}

func serversInPool(agent *memcluster.Agent) []*memcluster.Agent {
	return slices.DeleteFunc(poolOf(agent, join.LAN), func(member *memcluster.Agent) bool { return !member.Config().Server })
}

func poolOf(agent *memcluster.Agent, pool join.Pool) []*memcluster.Agent {
	return append(agent.State(pool).Alive, agent)
}

// foreign reports whether logs are those of another cluster than the side's.
func (s side) foreign(logs []int) bool { return len(logs) > 0 && !overlap(s.logs, logs) }

func overlap[T comparable](these, those []T) bool {
	return slices.ContainsFunc(these, func(one T) bool { return slices.Contains(those, one) })
}

func mostlyAt(agents []*memcluster.Agent, ips []netip.Addr) bool {
	elsewhere := slices.DeleteFunc(memcluster.IPs(agents...), func(ip netip.Addr) bool { return slices.Contains(ips, ip) })
	return 2*len(elsewhere) < len(agents)
}

// alone reports whether the agent has nobody: on the WAN, no other datacenter.
func (h *host) alone(state memcluster.State) bool {
	if h.policy.Pool == join.WAN {
		return !slices.ContainsFunc(state.Alive, h.canPairWith)
	}
	return len(state.Alive) == 0 && (state.Leader == nil || state.Leader == h.agent)
}

// canPairWith reports whether Consul would accept a join of the other agent,
// and the join would be of any use.
func (h *host) canPairWith(other *memcluster.Agent) bool {
	mine, theirs := h.agent.Config(), other.Config()
	return other != h.agent && mine.GossipKey == theirs.GossipKey && (mine.Datacenter == theirs.Datacenter) == (h.policy.Pool == join.LAN)
}

// inOnePool reports whether the agents all list each other as alive.
func inOnePool(agents []*memcluster.Agent) bool {
	for _, agent := range agents {
		pool := poolOf(agent, join.LAN)
		if slices.ContainsFunc(agents, func(other *memcluster.Agent) bool { return !slices.Contains(pool, other) }) {
			return false
		}
	}
	return true
}
