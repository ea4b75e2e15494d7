package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// Pool is one datacenter's LAN pool, and what its servers say of themselves.
// Any part but Members may be missing.
type Pool struct {
	Members []cluster.Member
	// Partial is set where ACLs hide members: the list then proves nobody's absence.
	Partial    bool
	EventClock uint64 // as in cluster.Gossip
	Answers    []cluster.ServerAnswer

	// Agent is the name of the local agent, if the pool is its own.
	Agent string
	// Status is the answer of that agent's status API: the word of one server.
	Status *cluster.Raft
	// StatusError is what it said instead.
	StatusError string
	// ServersAwake is set where each server that was pinged has answered, so that none is frozen.
	ServersAwake bool
	// Examined is set by doctor, which must not advise itself. CutOff is set where no member answered it at all.
	Examined, CutOff bool
	// Own is that agent's account of its settings.
	Own cluster.Runtime
	// Config is one server's Raft configuration. Without it, each peer is taken for a voter, and known by its address.
	Config []cluster.RaftPeer
}

// The names of the checks of a pool.
const (
	checkServers = "servers"
	checkRPC     = "rpc"
	checkRaft    = "raft"
	checkNames   = "names"
)

// Cluster says whether a pool has servers, whether they can be asked, whether
// they are one Raft cluster with a leader, and whether members clash.
func Cluster(p *Pool) Result {
	var r Result
	servers := p.servers()
	switch {
	case len(servers) > 0:
		r = passed(checkServers, "%d alive: %s", len(servers), listed(servers, nameOf))
	case p.Partial && p.StatusError != cluster.NoKnownServers:
		r = skipped(checkServers, "%s", needMembers)
	default:
		r = failed(checkServers, p.noServers())
		r.Add(skipped(checkRPC, "there is no server to ask"), skipped(checkRaft, "there is no server to ask"), p.names())
		return r
	}
	rpc := p.rpc()
	r.Add(rpc, p.raft(rpc), p.names())
	r.hideSymptoms()
	return r
}

const needMembers = `ACLs hide members; pass the recovery token, one with node_prefix "" read, or the gossip key`

// servers lists those that are alive, by name.
func (p *Pool) servers() []cluster.Member { return cluster.AliveServers(p.Members) }

func (p *Pool) where(holds func(*cluster.Member) bool) []cluster.Member {
	return cluster.MembersWhere(p.Members, holds)
}

func (p *Pool) serverAt(peer netip.AddrPort) *cluster.Member {
	return cluster.ServerAt(p.Members, peer)
}

func (p *Pool) peerName(peer netip.AddrPort) string {
	if server := p.serverAt(peer); server != nil {
		return atRPCPort(*server)
	}
	return peer.String()
}

// datacenter is the subject of findings about the whole cluster.
func (p *Pool) datacenter() string {
	if len(p.Members) == 0 {
		return "the cluster"
	}
	return p.Members[0].Datacenter
}

func (p *Pool) noServers() report.Finding {
	alive := p.where((*cluster.Member).Alive)
	message := "no server is alive among the pool's " + cluster.Count(len(alive), "alive member", "alive members")
	if p.Partial {
		message = "no server is alive that the agent knows of"
	} else if len(alive) == 1 {
		message = "no server is alive, and " + alive[0].Name + " is alone"
	}
	fix := "join it to a server: consul-join ensure SERVER"
	if gone := p.where((*cluster.Member).IsServer); len(gone) > 0 {
		message += ": " + listed(gone, func(m cluster.Member) string { return atGossipPort(m) + " has " + m.Status.String() })
		fix = "start the servers, or open the gossip port to them; if they were replaced, join the new ones with consul-join ensure"
	}
	return newFinding(report.CodeNoServers, p.datacenter(), message, fix)
}

// names finds alive members that share a node ID, or a name but for its case.
func (p *Pool) names() Result {
	var findings []report.Finding
	byID, byName := map[string]*cluster.Member{}, map[string]*cluster.Member{}
	for i := range p.Members {
		m := &p.Members[i]
		if !m.Alive() {
			continue
		}
		name := strings.ToLower(m.Name)
		if twin := byName[name]; twin != nil {
			findings = append(findings, newError(report.CodeNameConflict, m.Name,
				clash(twin, m)+" have the same name to the catalog, which ignores case", "give one of them another node_name"))
		} else if twin := byID[m.ID]; twin != nil && m.ID != "" {
			findings = append(findings, refusal(report.CodeNodeIDConflict, max(twin.Name, m.Name),
				fmt.Sprintf("%s share the node ID %s, so no new agent can join", clash(twin, m), m.ID)))
		}
		byID[m.ID], byName[name] = m, m
	}
	switch {
	case len(findings) > 0:
		slices.SortFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Message, b.Message) })
		return failed(checkNames, cluster.First(clashesShown, findings)...)
	case p.Partial:
		return skipped(checkNames, "%s", needMembers)
	}
	return passed(checkNames, "no name or node ID is shared among %s", cluster.Count(len(byName), "alive member", "alive members"))
}

// clashesShown keeps a fleet that was cloned from one image from filling the screen.
const clashesShown = 5

func clash(a, b *cluster.Member) string {
	first, second := atGossipPort(*a), atGossipPort(*b)
	return min(first, second) + " and " + max(first, second)
}
