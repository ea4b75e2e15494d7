package memcluster

import (
	"context"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

var (
	errAgentDown   = refusal(report.CodeAgentUnreachable, "the local agent is unreachable: connection refused")
	errAgentSilent = refusal(report.CodeAgentUnreachable, "the local agent did not answer in time")
	errRPC         = refusal(report.CodeAgentUnreachable, "the local agent answered 500: rpc error")
	errDenied      = refusal(report.CodeAccessDenied, "the agent denied access")
)

// Counts are the calls made on an agent's host so far, failed ones included.
type Counts struct {
	Self, Members, Raft, Joins int // to the agent's API
	Catalog                    int // the same
	Dials, Reads               int // to gossip ports
	Asks                       int // to RPC ports
	OpenLinks                  int // dialled, and not yet closed
}

// Requests is the number of HTTP requests that the calls stand for. Raft and Catalog take two.
func (c Counts) Requests() int { return c.Self + c.Members + 2*(c.Raft+c.Catalog) + c.Joins }

// Counts returns the agent's counters.
func (a *Agent) Counts() Counts {
	a.world.lock()
	defer a.world.unlock()
	return a.counts
}

// call tells the kinds of call apart, so that each has its own latency.
type call uint64

const (
	callSelf call = iota
	callMembers
	callRaft
	callJoin
	callDial
	callRead
	callCatalog
	callAsk
)

func (a *Agent) salt(kind call, addr netip.AddrPort) uint64 {
	ip := addr.Addr().As16()
	return mix(saltOf(ip[:])) ^ uint64(addr.Port())<<32 ^ uint64(a.index)<<8 ^ uint64(kind)
}

func (a *Agent) count(counter *int) {
	a.world.lock()
	defer a.world.unlock()
	*counter++
}

// request waits until the agent takes a request up. On success, the world is locked.
func (a *Agent) request(ctx context.Context, kind call, counter *int) error {
	a.count(counter)
	if a.world.deliver(ctx, a, a.salt(kind, netip.AddrPort{})) != nil {
		return errAgentSilent
	}
	if a.process != running {
		a.world.unlock()
		return errAgentDown
	}
	return nil
}

// deliver waits out a call's latency, and any pause of the agent that takes it, which may be nil.
// On success, the world is locked.
func (w *World) deliver(ctx context.Context, to *Agent, salt uint64) error {
	for {
		if err := sleep(ctx, w.latency(salt)); err != nil {
			return err
		}
		w.lock()
		if to == nil || to.process != paused {
			return nil
		}
		resumed := to.resumed
		w.unlock()
		select {
		case <-resumed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (a *Agent) denies() bool {
	return a.token == NoToken || a.token == OwnNodeToken && !a.tokenKnown
}

// Self implements [cluster.Agent].
func (a *Agent) Self(ctx context.Context) (cluster.Self, error) {
	if err := a.request(ctx, callSelf, &a.counts.Self); err != nil {
		return cluster.Self{}, err
	}
	defer a.world.unlock()
	if a.denies() {
		return cluster.Self{}, errDenied
	}
	gossip := func(pool cluster.Pool) cluster.Gossip {
		addr := a.own[pool].Addr
		var listed [cluster.StatusFailed + 1]int
		for _, e := range a.lists[pool] {
			listed[e.status]++
		}
		return cluster.Gossip{
			Advertise: addr, Bind: addr, Encrypted: len(a.key) > 0, EventClock: 1, QueryClock: 1,
			Members: len(a.lists[pool]) - listed[0], Failed: listed[cluster.StatusFailed], Left: listed[cluster.StatusLeft],
		}
	}
	self := cluster.Self{Member: a.own[cluster.LAN], Version: "1.7.3", LAN: gossip(cluster.LAN)}
	self.ACLs = a.config.ACLs || a.token != RecoveryToken
	self.LAN.RetryJoin, self.LAN.EventClock = a.config.RetryJoin, a.clock.reading()
	self.LAN.QueryClock += a.queries
	self.RaftPeers = a.raftPeers()
	if a.config.Server {
		self.WAN, self.Leader = gossip(cluster.WAN), a.raft().Leader
	} else {
		self.KnownServers = a.knownServers()
	}
	return self, nil
}

func (a *Agent) knownServers() (count int) {
	for i, e := range a.lists[cluster.LAN] {
		if e.alive() && a.world.agents[i].config.Server {
			count++
		}
	}
	return count
}

// Members implements [cluster.Agent].
func (a *Agent) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	if err := a.request(ctx, callMembers, &a.counts.Members); err != nil {
		return nil, err
	}
	defer a.world.unlock()
	switch {
	case a.token == RecoveryToken:
		return a.members(pool, inTheAPI), nil
	case !a.denies() && pool == cluster.LAN:
		return []cluster.Member{a.own[pool]}, nil
	}
	return nil, nil
}

// Raft implements [cluster.Agent].
func (a *Agent) Raft(ctx context.Context) (raft cluster.Raft, err error) {
	err = a.throughAServer(ctx, callRaft, &a.counts.Raft, func(server *Agent) error {
		raft = server.raft()
		return nil
	})
	return raft, err
}

// CatalogNode implements [cluster.Agent].
func (a *Agent) CatalogNode(ctx context.Context, name string) (node cluster.CatalogNode, err error) {
	err = a.throughAServer(ctx, callCatalog, &a.counts.Catalog, func(server *Agent) error {
		switch {
		case a.token == NoToken: // ACLs hide the node
		case a.token == RecoveryToken && a.config.ACLs, a.denies():
			return errDenied
		case server.cluster != nil:
			node = server.cluster.catalog[name]
			// An agent registers itself wherever its requests go, listed in gossip or not. Left out
			// are the seconds in which it gossips while another with its name and ID is listed as alive.
			mayWrite := !node.Found || node.ID == a.config.NodeID && (!node.Alive || !a.gossiping())
			if mayWrite && name == a.Name() && server.raft().Leader.IsValid() {
				node.Found, node.ID, node.IP = true, a.config.NodeID, a.IP()
			}
		}
		node.Leaderless = node.Found && !server.raft().Leader.IsValid()
		return nil
	})
	return node, err
}

// throughAServer makes a request that the agent passes on to a server.
func (a *Agent) throughAServer(ctx context.Context, kind call, counter *int, answer func(server *Agent) error) error {
	if err := a.request(ctx, kind, counter); err != nil {
		return err
	}
	server := a.server()
	if server != nil && !a.reaches(server) && (server.process != stopped || server.zone != a.zone) {
		a.world.unlock()
		_ = hang(ctx)
		return errAgentSilent
	}
	defer a.world.unlock()
	switch {
	case server == nil:
		return cluster.ErrNoServers
	case server.process == stopped:
		return errRPC
	}
	return answer(server)
}

// raft is a server's own view.
func (a *Agent) raft() cluster.Raft {
	var raft cluster.Raft
	if leader := a.leader(); leader != nil {
		raft.Leader = leader.RPCAddr()
	}
	for _, peer := range a.peers {
		raft.Peers = append(raft.Peers, peer.RPCAddr())
	}
	return raft
}

// SelfOrPartial implements [cluster.Agent]. An agent in memory never holds back its account.
func (a *Agent) SelfOrPartial(ctx context.Context) (cluster.Self, error) { return a.Self(ctx) }

// ReachLeader implements [cluster.Agent].
func (a *Agent) ReachLeader(ctx context.Context) error {
	return a.throughAServer(ctx, callRaft, &a.counts.Raft, func(server *Agent) error {
		if server.leader() == nil {
			return errRPC
		}
		return nil
	})
}
