package inspect

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
)

// These keep the number of probes flat in the size of the pool.
const (
	serversProbed = 15
	clientsProbed = 3
)

// company lists the members to probe in a pool: servers first, and never the
// agent. On the WAN they are those of other datacenters.
func (e *examination) company(members []cluster.Member) []cluster.Member {
	self := &e.facts.Self
	if e.gossipsViaGateways() {
		return nil
	}
	others := cluster.MembersWhere(members, func(m *cluster.Member) bool {
		return m.Alive() && m.Name != self.NameIn(e.config.Pool) && m.Addr != self.In(e.config.Pool).Advertise &&
			(e.config.Pool == cluster.LAN || m.Datacenter != self.Datacenter)
	})
	clients := cluster.MembersWhere(others, func(m *cluster.Member) bool { return !m.IsServer() })
	// Those after the agent by name, so that each run probes the same, and a fleet probes all.
	next, _ := slices.BinarySearchFunc(clients, self.Name, func(m cluster.Member, name string) int {
		return cmp.Compare(m.Name, name)
	})
	clients = slices.Concat(clients[next:], clients[:next])
	return slices.Concat(cluster.First(serversProbed, cluster.AliveServers(others)), cluster.First(clientsProbed, clients))
}

func (e *examination) whyNoCompany() string {
	if e.gossipsViaGateways() {
		return viaGateways
	}
	return "no other alive member is known"
}

func (e *examination) knowsAServer() bool {
	company := e.company(e.own.Members)
	return len(company) > 0 && company[0].IsServer()
}

// probePool probes the agent's pool or, if that has no other server, the one that its targets lead to.
func (e *examination) probePool(ctx context.Context) {
	pool, isOwn, company := e.own, true, e.company(e.own.Members)
	if !e.knowsAServer() && !pool.Partial {
		if look := e.targets().best; look != nil {
			company = append(company, e.company(look.Members)...)
			// A busy agent is waiting for its own servers, so those are the cause.
			if (!e.facts.Self.IsServer() || e.facts.API != nil) && !e.facts.Busy {
				pool, isOwn = diagnose.Pool{Members: look.Members, EventClock: look.EventClock}, false
			}
		}
	}
	if e.facts.Alone = len(company) == 0 && !pool.Partial; len(company) == 0 && e.facts.NoPings == "" {
		e.facts.NoPings = e.whyNoCompany()
	}
	cluster.Together(func() { e.facts.Reach = cluster.Each(ctx, company, e.prober.Reach) }, func() {
		if e.config.Pool == cluster.LAN {
			pool.Answers = cluster.Each(ctx, cluster.First(serversProbed, e.serversOf(ctx, &pool)), e.askAsTheAgentDoes)
		}
	})
	if status := e.status(); isOwn {
		pool.Status, pool.StatusError, pool.Own = status.raft, status.cause, e.facts.Self.Runtime
		pool.Config = e.raftConfiguration(ctx, &pool)
	}
	pool.ServersAwake = !slices.ContainsFunc(e.facts.Reach, func(r cluster.Reach) bool { return r.Member.IsServer() && r.Small != cluster.EchoHeard })
	e.facts.Pool = pool
}

// askAsTheAgentDoes leaves TLS out where the agent does, whatever certificates it has. A server does not call itself.
func (e *examination) askAsTheAgentDoes(ctx context.Context, server cluster.Member) cluster.ServerAnswer {
	prober := e.prober
	if own := e.facts.Self.Runtime.TLS; own != nil && !own.VerifyOutgoing && !own.Auto &&
		server.Name != e.facts.Self.Name {
		prober.RPC = cluster.RPCAccess{Known: true}
	}
	return prober.Ask(ctx, server)
}

// raftConfiguration asks for it only where the peers' addresses leave a doubt.
func (e *examination) raftConfiguration(ctx context.Context, pool *diagnose.Pool) []cluster.RaftPeer {
	servers, status := cluster.AliveServers(pool.Members), e.status()
	if own := e.facts.Self.RaftPeers; len(own) > 0 || e.api == nil || status.raft == nil {
		return own
	}
	isPeer := func(m cluster.Member) bool { return slices.Contains(status.raft.Peers, cluster.RPCAddr(&m)) }
	if status.works() && (e.facts.Self.ACLs || len(slices.DeleteFunc(servers, isPeer)) == 0) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.WrapUp)
	defer cancel()
	return apiOf(e.reader()).RaftConfiguration(ctx)
}

// serversOf falls back on the Raft peers where ACLs hide the servers.
func (e *examination) serversOf(ctx context.Context, pool *diagnose.Pool) []cluster.Member {
	servers := cluster.AliveServers(pool.Members)
	if len(servers) == 0 && e.facts.Stopped.AutoTLS {
		return e.autoConfigServers(ctx)
	}
	if !pool.Partial || e.status().raft == nil || e.facts.Self.Datacenter == "" && e.prober.RPC.VerifyServerHostname {
		return servers
	}
	for _, peer := range e.status().raft.Peers {
		if !slices.ContainsFunc(servers, func(m cluster.Member) bool { return cluster.RPCAddr(&m) == peer }) {
			servers = append(servers, e.serverKnownBy(peer))
		}
	}
	return servers
}

// serverKnownBy stands for a server of which only the RPC address is known.
func (e *examination) serverKnownBy(rpc netip.AddrPort) cluster.Member {
	return cluster.Member{
		Name: rpc.String(), Datacenter: e.facts.Self.Datacenter, Addr: netip.AddrPortFrom(rpc.Addr(), 0), RPCPort: rpc.Port(),
		UseTLS: e.prober.RPC.VerifyOutgoing,
	}
}

// dropWhatProvesNothing forgets failures on paths that are not the agent's: from
// another host, or to a datacenter that it reaches through gateways.
func (e *examination) dropWhatProvesNothing() {
	const notHere = "it failed from this host, which is not the agent's; run doctor beside the agent"
	f := &e.facts
	f.Reach = slices.DeleteFunc(f.Reach, func(r cluster.Reach) bool {
		whole := r.TCP == cluster.EchoHeard && r.Small <= cluster.EchoHeard && r.Full <= cluster.EchoHeard
		switch {
		case e.elsewhere && !whole:
			f.NoPings = notHere
		case r.TCP == cluster.EchoLost && slices.ContainsFunc(f.Others, func(dc diagnose.Datacenter) bool { return dc.Served && dc.Name == r.Member.Datacenter }):
			f.NoPings = viaGateways
		default:
			return false
		}
		return true
	})
	// A server never calls itself at the address that it advertises, which a NAT may not turn back.
	f.Pool.Answers = slices.DeleteFunc(f.Pool.Answers, func(a cluster.ServerAnswer) bool {
		return (a.Outcome == cluster.RPCUnreachable || a.TLS == cluster.TLSNoClientAuth) && a.Server.Name == f.Self.Name
	})
	if !e.elsewhere {
		return
	}
	forget := func(answers []cluster.ServerAnswer) {
		for i := range answers {
			if a := &answers[i]; a.Outcome == cluster.RPCUnreachable || a.Outcome == cluster.RPCFailedTLS {
				a.Outcome, a.Cause = cluster.RPCUntried, notHere
			}
		}
	}
	forget(f.Pool.Answers)
	for _, dc := range f.Others {
		forget(dc.Answers)
	}
	if looks := slices.DeleteFunc(slices.Clone(f.Targets.Looks), func(l cluster.Look) bool { return l.Outcome == cluster.LookUnreached }); len(looks) < len(f.Targets.Looks) {
		f.Targets.Looks, f.Targets.WhyNot = looks, notHere
	}
}
