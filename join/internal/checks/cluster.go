package checks

import (
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
)

// Cluster is one datacenter's LAN pool, and what its servers say of themselves. Any part but
// Members may be missing, so its checks serve doctor, survey and every round of the join alike.
type Cluster struct {
	Members []cluster.Member
	// Partial is set where ACLs hide members: the list then proves nobody's absence.
	Partial    bool
	EventClock uint64 // as in cluster.Gossip
	Answers    []cluster.ServerAnswer

	// Agent is the name of the local agent, if the pool is its own.
	Agent string
	// Status is the answer of that agent's status API: the word of one server.
	Status *cluster.Raft
	// StatusFailure is why it gave none, or why the leader did not answer through it.
	StatusFailure cluster.CallFailure
	// Own is that agent's account of its settings.
	Own cluster.Runtime
	// Config is one server's Raft configuration. Without it, each peer is taken for a voter, and known by its address.
	Config []cluster.RaftPeer

	// Only doctor knows the rest.
	probed       bool             // so no fix sends the reader to doctor
	serversAwake bool             // each server that was pinged has answered, so none is frozen
	namesakes    []cluster.Member // of the agent, in another member's list
	cutOff       bool             // no member answered at all
}

const needMembers = "ACLs hide members; pass the agent's recovery token, a token that can read all nodes, " +
	"or the gossip key"

// Check says whether there are servers, whether they can be asked, whether they
// are one Raft cluster with a leader, and whether members clash.
func (c *Cluster) Check() Result {
	const noServer = "there is no server to ask"
	r := c.checkServers()
	if r.Broken() {
		r.Add(Skipped(checkRPC, noServer), Skipped(checkRaft, noServer), c.checkNames())
		return r
	}
	rpc := c.checkRPC()
	r.Add(rpc, c.checkRaft(rpc), c.checkNames())
	r.hideSymptoms()
	return r
}

func (e *examination) checkCluster(context.Context) Result {
	c := e.probed().cluster
	switch {
	case e.Pool == cluster.WAN:
		isFederated := len(e.datacenters().list) > 0
		if isFederated || e.apiFailure != nil || e.targets().given || c.Partial {
			return Result{}
		}
		return Failed(checkServers, e.notFederated())
	case len(c.Members) == 0 && !c.Partial:
		const why = "no member list could be read"
		r, rpc := Skipped(checkServers, why), Skipped(checkRPC, why)
		if len(c.Answers) > 0 {
			rpc = c.checkRPC()
		}
		r.Add(rpc, Skipped(checkRaft, why), Skipped(checkNames, why))
		return r
	}
	c.namesakes = e.witnessed().namesakes
	return c.after(e.probed().reaches).Check()
}

// after takes in doctor's probes. It does not wait for gossip to notice a server
// that has just stopped, and so does not blame its ports.
func (c Cluster) after(reaches []cluster.Reach) *Cluster {
	c.probed, c.cutOff = true, len(reaches) > 0 && len(cluster.Where(reaches, isSilent)) == len(reaches)
	c.Members, c.Answers = slices.Clone(c.Members), slices.Clone(c.Answers)
	for _, r := range reaches {
		member := slices.Index(c.Members, r.Member)
		answer := slices.IndexFunc(c.Answers, func(a cluster.ServerAnswer) bool {
			return a.Server.Addr == r.Member.Addr && a.Outcome == cluster.RPCUnreachable
		})
		if r.Stopped && member >= 0 && answer >= 0 {
			c.Members[member].Status, c.Answers = cluster.StatusFailed, slices.Delete(c.Answers, answer, answer+1)
		}
	}
	return &c
}

// clusterOf is a pool that was read from outside.
func clusterOf(pool *observe.Pool) *Cluster {
	return &Cluster{Members: pool.Members, EventClock: pool.EventClock, Answers: pool.Answers}
}

// View is the pool as the judge takes it.
func (c *Cluster) View() cluster.View {
	v := cluster.ViewOfLook(cluster.Look{Members: c.Members, EventClock: c.EventClock}, c.Answers)
	v.Partial = c.Partial
	if !c.Partial {
		v.Status = c.Status
	}
	return v
}

// servers lists those that are alive, by name.
func (c *Cluster) servers() []cluster.Member { return cluster.AliveServers(c.Members) }

func (c *Cluster) where(holds func(*cluster.Member) bool) []cluster.Member {
	return cluster.MembersWhere(c.Members, holds)
}

func (c *Cluster) serverAt(peer netip.AddrPort) *cluster.Member {
	return cluster.ServerAt(c.Members, peer)
}

func (c *Cluster) peerName(peer netip.AddrPort) string {
	if server := c.serverAt(peer); server != nil {
		return atRPCPort(*server)
	}
	return peer.String()
}

// datacenter is the subject of findings about the whole cluster.
func (c *Cluster) datacenter() string {
	if len(c.Members) == 0 {
		return "the cluster"
	}
	return c.Members[0].Datacenter
}
