package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/report"
)

// The words of the properties, defined by what is true of the world. The rule
// has to infer the same things from clocks, IDs and answers.

// side is an agent's pool, by the Raft logs that a join would bring along.
type side struct {
	at   time.Time
	held []int // by the running servers in it
	// distant logs are held by servers outside it, or not running, which gossip would
	// bring back. They matter only where none is held.
	distant []int
	peers   []*memcluster.Agent // of the agent itself
}

func (f *fleet) sideOf(agent *memcluster.Agent) side {
	state := agent.State(report.LAN)
	s := side{at: time.Now(), held: state.Logs, peers: state.Peers}
	if len(s.held) == 0 {
		s.distant = logsOf(f.linkedServers(state.Pool))
	}
	return s
}

// linkedServers are those with a log that list one of the members, or are listed by one, as alive or
// failed. Consul brings them together by itself, as soon as both run.
func (f *fleet) linkedServers(members []*memcluster.Agent) (servers []*memcluster.Agent) {
	for _, server := range f.world.Agents() {
		if isClient(server) || f.isRetired(server) || !holdsOwnLog(server) {
			continue
		}
		linked := slices.ContainsFunc(members, func(member *memcluster.Agent) bool {
			return lists(server, member) || member.State(report.LAN).Running && lists(member, server)
		})
		if linked {
			servers = append(servers, server)
		}
	}
	return servers
}

func lists(agent, member *memcluster.Agent) bool {
	state := agent.State(report.LAN)
	return slices.Contains(state.Alive, member) || slices.Contains(state.Failed, member)
}

func logsOf(servers []*memcluster.Agent) (logs []int) {
	for _, server := range servers {
		if number := server.State(report.LAN).Cluster; number != 0 {
			logs = union(logs, []int{number})
		}
	}
	return logs
}

func isClient(agent *memcluster.Agent) bool { return !agent.Config().Server }

func isServer(agent *memcluster.Agent) bool { return agent.Config().Server }

func isRunning(agent *memcluster.Agent) bool { return agent.State(report.LAN).Running }

func holdsOwnLog(agent *memcluster.Agent) bool { return agent.State(report.LAN).Cluster != 0 }

// logs are those that count: the held ones, if there are any.
func (s side) logs() []int {
	if len(s.held) > 0 {
		return s.held
	}
	return s.distant
}

// apart reports whether two sides have logs, none of which has ever met the other's.
func (f *fleet) apart(one, other side) bool {
	for _, mine := range one.logs() {
		for _, theirs := range other.logs() {
			if mine == theirs || f.world.HaveMet(mine, theirs) {
				return false
			}
		}
	}
	return len(one.logs()) > 0 && len(other.logs()) > 0
}

// logsInPool numbers the Raft logs of the running servers in an agent's pool.
func logsInPool(agent *memcluster.Agent) []int { return agent.State(report.LAN).Logs }

func serversInPool(agent *memcluster.Agent) []*memcluster.Agent {
	return agent.State(report.LAN).Servers
}

func poolOf(agent *memcluster.Agent, pool cluster.Pool) []*memcluster.Agent {
	return agent.State(pool).Pool
}

func overlap[T comparable](these, those []T) bool {
	return slices.ContainsFunc(these, func(one T) bool { return slices.Contains(those, one) })
}

// listing says who has had an agent alive.
type listing []*memcluster.Agent

func (l *listing) add(agent *memcluster.Agent, pool cluster.Pool, everyone []*memcluster.Agent) {
	for _, other := range everyone {
		if !slices.Contains(*l, other) && slices.Contains(other.State(pool).Alive, agent) {
			*l = append(*l, other)
		}
	}
}

// byCluster reports whether the leader has or, without one, any other member.
func (l *listing) byCluster(agent *memcluster.Agent, leader netip.AddrPort) bool {
	if leader.IsValid() {
		return leader == agent.RPCAddr() || slices.Contains(memcluster.IPs(*l...), leader.Addr())
	}
	return len(*l) > 0
}

// alone reports whether the agent has nobody: on the WAN, no other datacenter.
func (h *host) alone(state *memcluster.State) bool {
	if h.policy.Pool == report.WAN {
		return !slices.ContainsFunc(state.Alive, h.canPairWith)
	}
	return len(state.Alive) == 0 && (state.Leader == nil || state.Leader == h.agent)
}

// canPairWith reports whether Consul would accept a join of the other agent,
// and the join would be of any use.
func (h *host) canPairWith(other *memcluster.Agent) bool {
	mine, theirs := h.agent.Config(), other.Config()
	return other != h.agent && mine.GossipKey == theirs.GossipKey &&
		(mine.Datacenter == theirs.Datacenter) == (h.policy.Pool == report.LAN)
}

// inOnePool reports whether the agents all list each other as alive.
func inOnePool(agents []*memcluster.Agent) bool {
	for _, agent := range agents {
		pool := poolOf(agent, report.LAN)
		if slices.ContainsFunc(agents, func(other *memcluster.Agent) bool { return !slices.Contains(pool, other) }) {
			return false
		}
	}
	return true
}

// logsListed is logsInPool with the servers that are listed as alive and are not, and the agent's own log.
func logsListed(agent *memcluster.Agent) []int { return agent.State(report.LAN).ListedLogs }

func union[T comparable](these, those []T) []T {
	for _, item := range those {
		if !slices.Contains(these, item) {
			these = append(slices.Clip(these), item)
		}
	}
	return these
}
