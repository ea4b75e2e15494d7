package checks

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
)

// These keep the number of probes flat in the size of the pool.
const (
	serversProbed = 15
	clientsProbed = 3
)

const notFromHere = "the test failed from this host, but the agent runs on another; run doctor on that host"

// probedPool is the agent's pool or, if that has no other server, the one that its targets lead to.
type probedPool struct {
	cluster Cluster
	reaches []cluster.Reach
	alone   bool   // there is no other member to probe
	whyNot  string // members were not pinged, if that is so
}

func (e *examination) probePool(ctx context.Context) *probedPool {
	p := &probedPool{cluster: e.own, whyNot: e.noPings}
	isOwn, members := true, e.membersToProbe(e.own.Members)
	if !e.knowsAServer() && !e.own.Partial && e.targets().best != nil {
		look := e.targets().best
		members = append(members, e.membersToProbe(look.Members)...)
		// A server is a cluster by itself. A busy agent is waiting for its own servers, so those are the cause.
		isOwn = e.self.IsServer() && e.apiFailure == nil || e.busy
		if !isOwn {
			p.cluster = Cluster{Members: look.Members, EventClock: look.EventClock}
		}
	}
	c := &p.cluster
	if len(members) == 0 {
		p.alone, p.whyNot = !c.Partial, cmp.Or(p.whyNot, e.whyNoMembers())
	}
	cluster.Together(func() { p.reaches = cluster.Each(ctx, members, e.prober.Reach) }, func() {
		if e.Pool == cluster.LAN {
			c.Answers = cluster.Each(ctx, cluster.First(serversProbed, e.serversToAsk(ctx, c)), e.askAsTheAgentDoes)
		}
	})
	if isOwn {
		c.Status, c.StatusFailure, c.Own = e.status().raft, e.status().failure, e.self.Runtime
		c.Config = e.raftConfiguration(ctx, c)
	}
	c.serversAwake = !slices.ContainsFunc(p.reaches, func(r cluster.Reach) bool {
		return r.Member.IsServer() && r.Small != cluster.EchoHeard
	})
	e.dropWhatProvesNothing(p)
	return p
}

// membersToProbe puts servers first, and leaves out the agent. On the WAN they are those of other datacenters.
func (e *examination) membersToProbe(members []cluster.Member) []cluster.Member {
	if e.gossip().ViaMeshGateways {
		return nil // no direct path is the agent's, so a probe would prove nothing
	}
	others := cluster.MembersWhere(members, func(m *cluster.Member) bool {
		mayBeSelf := m.Name == e.self.NameIn(e.Pool) || m.Addr == e.gossip().Advertise
		return m.Alive() && !mayBeSelf && (e.Pool == cluster.LAN || m.Datacenter != e.self.Datacenter)
	})
	clients := cluster.MembersWhere(others, func(m *cluster.Member) bool { return !m.IsServer() })
	// Those after the agent by name, so that each run probes the same, and a fleet probes all.
	next, _ := slices.BinarySearchFunc(clients, e.self.Name, func(m cluster.Member, name string) int {
		return cmp.Compare(m.Name, name)
	})
	clients = slices.Concat(clients[next:], clients[:next])
	return slices.Concat(cluster.First(serversProbed, cluster.AliveServers(others)), cluster.First(clientsProbed, clients))
}

func (e *examination) whyNoMembers() string {
	if e.gossip().ViaMeshGateways {
		return viaGateways
	}
	return "no other alive member is known"
}

func (e *examination) knowsAServer() bool {
	members := e.membersToProbe(e.own.Members)
	return len(members) > 0 && members[0].IsServer()
}

// heardNoServer reports whether every other server let its probe time out. A restart does not look like that.
func (e *examination) heardNoServer() bool {
	others := cluster.Where(e.probed().cluster.Answers, func(a cluster.ServerAnswer) bool {
		return a.Server.Name != e.self.Name
	})
	allUnreachable := len(others) > 0 && len(withOutcome(others, cluster.RPCUnreachable)) == len(others)
	return allUnreachable && time.Since(e.began) >= observe.Limit
}

// askAsTheAgentDoes leaves TLS out where the agent does, whatever certificates it has. A server does not call itself.
func (e *examination) askAsTheAgentDoes(ctx context.Context, server cluster.Member) cluster.ServerAnswer {
	prober, own := e.prober, e.self.Runtime.TLS
	if own != nil && !own.VerifyOutgoing && !own.Auto && server.Name != e.self.Name {
		prober.RPC = agent.RPC{Known: true}
	}
	answer := prober.Ask(ctx, server)
	if e.elsewhere && (answer.Outcome == cluster.RPCUnreachable || answer.Outcome == cluster.RPCFailedTLS) {
		answer.Outcome, answer.Cause = cluster.RPCUntried, notFromHere
	}
	return answer
}

// raftConfiguration asks for it only where the peers' addresses leave a doubt.
func (e *examination) raftConfiguration(ctx context.Context, c *Cluster) []cluster.RaftPeer {
	status := e.status()
	if len(e.self.RaftPeers) > 0 || status.raft == nil {
		return e.self.RaftPeers
	}
	isNoPeer := func(m cluster.Member) bool { return !slices.Contains(status.raft.Peers, cluster.RPCAddr(&m)) }
	if status.leaderAnswers() && (e.self.ACLs || !slices.ContainsFunc(c.servers(), isNoPeer)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.WrapUp)
	defer cancel()
	return e.reader().RaftConfiguration(ctx)
}

// serversToAsk falls back on the Raft peers where ACLs hide the servers.
func (e *examination) serversToAsk(ctx context.Context, c *Cluster) []cluster.Member {
	servers := c.servers()
	certificateNameUnknown := e.self.Datacenter == "" && e.prober.RPC.VerifyServerHostname
	switch {
	case certificateNameUnknown:
		return servers
	case len(servers) == 0 && e.awaitsCertificate(ctx):
		return e.autoConfigServers(ctx)
	case !c.Partial || e.status().raft == nil:
		return servers
	}
	for _, peer := range e.status().raft.Peers {
		if cluster.ServerAt(servers, peer) == nil {
			servers = append(servers, e.serverKnownBy(peer))
		}
	}
	return servers
}

// autoConfigServers are those that the agent asks for its settings. Until one
// has answered it has no gossip key, so no member list can show them.
func (e *examination) autoConfigServers(ctx context.Context) (servers []cluster.Member) {
	ctx, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	named := e.Profile.AutoConfigServers.Targets
	for _, result := range cluster.Each(ctx, cluster.First(serversProbed, named), e.Resolver.Resolve) {
		for _, endpoint := range result.Endpoints {
			port := cmp.Or(endpoint.Port, e.Profile.Ports.RPC, cluster.UsualRPCPort)
			server := e.serverKnownBy(netip.AddrPortFrom(endpoint.IP, port))
			if !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	return servers
}

// serverKnownBy says whom to ask at an RPC address that no member list has. It never goes into one.
func (e *examination) serverKnownBy(rpc netip.AddrPort) cluster.Member {
	return cluster.Member{
		Name: rpc.String(), Datacenter: e.self.Datacenter, Addr: netip.AddrPortFrom(rpc.Addr(), 0), RPCPort: rpc.Port(),
		UseTLS: e.prober.RPC.VerifyOutgoing,
	}
}

// dropWhatProvesNothing forgets failures on paths that are not the agent's: from
// another host, or to a datacenter that it reaches through gateways.
func (e *examination) dropWhatProvesNothing(p *probedPool) {
	var kept []cluster.Reach
	for _, r := range p.reaches {
		allHeard := r.TCP == cluster.EchoHeard && !lost(r.Small) && !lost(r.Full)
		switch {
		case e.elsewhere && !allHeard:
			p.whyNot = notFromHere
		case r.TCP == cluster.EchoLost && e.Pool == cluster.WAN && e.datacenters().serves(r.Member.Datacenter):
			p.whyNot = viaGateways
		default:
			kept = append(kept, r)
		}
	}
	p.reaches = kept
	// A server never calls itself at the address that it advertises, which a NAT may not turn back.
	p.cluster.Answers = slices.DeleteFunc(p.cluster.Answers, func(a cluster.ServerAnswer) bool {
		return a.Server.Name == e.self.Name && (a.Outcome == cluster.RPCUnreachable || a.TLS == cluster.TLSNoClientAuth)
	})
}

// mootIfAlone is for the checks that need another member.
func (e *examination) mootIfAlone(r Result) Result {
	if e.probed().alone {
		return r.moot()
	}
	return r
}
