package memcluster

import (
	"context"
	"errors"
	"net/netip"

	"github.com/consul-join/consul-join/join"
)

var (
	errAgentDown   = &join.Error{Reason: join.ReasonAgentUnreachable, Message: "the local agent is unreachable: connection refused"}
	errAgentSilent = &join.Error{Reason: join.ReasonAgentUnreachable, Message: "the local agent did not answer in time"}
	errRPC         = &join.Error{Reason: join.ReasonAgentUnreachable, Message: "the local agent answered 500: rpc error"}
	errDenied      = &join.Error{Reason: join.ReasonAccessDenied, Message: "the agent denied access"}
)

// Counts are the calls made on an agent's host so far, failed ones included.
type Counts struct {
	Self, Members, Raft, Joins int // to the agent's API
	Dials, Reads               int // to gossip ports
	OpenLinks                  int // dialled, and not yet closed
}

// Requests is the number of HTTP requests that the calls stand for. Raft takes two.
func (c Counts) Requests() int { return c.Self + c.Members + 2*c.Raft + c.Joins }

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
	if sleep(ctx, a.world.latency(a.salt(kind, netip.AddrPort{}))) != nil {
		return errAgentSilent
	}
	a.world.lock()
	for a.process == paused {
		resumed := a.resumed
		a.world.unlock()
		select {
		case <-resumed:
		case <-ctx.Done():
			return errAgentSilent
		}
		if sleep(ctx, a.world.latency(a.salt(kind, netip.AddrPort{}))) != nil {
			return errAgentSilent
		}
		a.world.lock()
	}
	if a.process != running {
		a.world.unlock()
		return errAgentDown
	}
	return nil
}

func (a *Agent) denies() bool {
	return a.token == NoToken || a.token == OwnNodeToken && !a.tokenKnown
}

// Self implements [join.Agent].
func (a *Agent) Self(ctx context.Context) (join.Self, error) {
	if err := a.request(ctx, callSelf, &a.counts.Self); err != nil {
		return join.Self{}, err
	}
	defer a.world.unlock()
	if a.denies() {
		return join.Self{}, errDenied
	}
	gossip := func(pool join.Pool) join.Gossip {
		addr := a.own[pool].Addr
		return join.Gossip{Advertise: addr, Bind: addr, Members: a.listed(pool), Encrypted: len(a.key) > 0}
	}
	self := join.Self{Member: a.own[join.LAN], Version: "1.7.3", LAN: gossip(join.LAN)}
	self.LAN.RetryJoin = a.config.RetryJoin
	if a.config.Server {
		self.WAN = gossip(join.WAN)
	}
	return self, nil
}

// Members implements [join.Agent].
func (a *Agent) Members(ctx context.Context, pool join.Pool) ([]join.Member, error) {
	if err := a.request(ctx, callMembers, &a.counts.Members); err != nil {
		return nil, err
	}
	defer a.world.unlock()
	switch {
	case a.token == RecoveryToken:
		return a.members(pool), nil
	case !a.denies() && pool == join.LAN:
		return []join.Member{a.own[pool]}, nil
	}
	return nil, nil
}

// Raft implements [join.Agent].
func (a *Agent) Raft(ctx context.Context) (join.Raft, error) {
	if err := a.request(ctx, callRaft, &a.counts.Raft); err != nil {
		return join.Raft{}, err
	}
	raft, err := a.raft()
	a.world.unlock()
	if errors.Is(err, errAgentSilent) {
		_ = hang(ctx)
	}
	if err != nil {
		return join.Raft{}, err
	}
	return raft, nil
}

func (a *Agent) raft() (join.Raft, error) {
	server := a.server()
	switch {
	case server == nil:
		return join.Raft{}, join.ErrNoServers
	case server.process == stopped && server.zone == a.zone:
		return join.Raft{}, errRPC
	case !a.reaches(server):
		return join.Raft{}, errAgentSilent
	}
	var raft join.Raft
	if leader := a.leader(); leader != nil {
		raft.Leader = leader.RPCAddr()
	}
	for _, peer := range server.peers {
		raft.Peers = append(raft.Peers, peer.RPCAddr())
	}
	return raft, nil
}
