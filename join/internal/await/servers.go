package await

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

const (
	needOperatorRead = `run this on a server, as a user that can read its TLS files; ` +
		`or pass a token with operator = "read", which the recovery token lacks`
	needTLSFiles = "run this on the agent's host, as a user that can read its configuration and its TLS files"
)

// checkServers checks the parts of a condition that rest on the servers' own word. It leaves the agent's in raft.
func (w *waiter) checkServers(
	ctx context.Context, self *cluster.Self, denial *report.Error, raft *cluster.Raft, parts *conditionParts,
) *report.Error {
	if w.own.api, _ = w.agent.(*consulapi.Client); w.own.api == nil {
		return report.Fail(report.CodeUsage, "servers can be counted only through a Client")
	}
	if self != nil && self.IsServer() {
		*raft, _ = probe.ReadRaft(ctx, w.agent)
		return w.checkOnServer(ctx, self, *raft, parts)
	}
	var err error
	if self == nil || w.Voters > 0 {
		*raft, err = probe.ReadRaft(ctx, w.agent)
	}
	switch isClient := self != nil || errors.Is(err, cluster.ErrNoServers); {
	case !isClient && (w.CaughtUp || w.SafeToStop):
		return w.denied(denial)
	case w.CaughtUp:
		return report.Fail(report.CodeUsage, "only a server can catch up, and this agent is a client").
			WithHint("wait for a leader instead, with --leader")
	case w.SafeToStop:
		parts.add(true, "no need of this agent for its quorum (it is a client)")
	}
	if w.Voters > 0 {
		return w.checkVotersWithToken(ctx, self, *raft, parts)
	}
	return nil
}

// checkOnServer needs no operator token, since a server's own log says who votes.
func (w *waiter) checkOnServer(
	ctx context.Context, self *cluster.Self, raft cluster.Raft, parts *conditionParts,
) *report.Error {
	w.own.peers = self.RaftPeers
	r := w.callRoll(ctx, self, self.RaftPeers, raft.Leader)
	switch {
	case w.lockedOut != "" && (w.CaughtUp || w.SafeToStop):
		w.hopeless = true
		return report.Fail(report.CodeConditionUnmet, "no server can be counted: %s", w.lockedOut).WithHint(needTLSFiles)
	case w.lockedOut != "":
		return w.checkVotersWithToken(ctx, self, raft, parts)
	}
	t := newTally(r, w.own.peers)
	if w.Voters > 0 {
		t.checkVoters(w.Voters, parts)
	}
	if w.CaughtUp {
		t.checkCaughtUp(self.Name, parts)
	}
	if w.SafeToStop {
		t.checkSafeToStop(self.Name, parts)
	}
	return nil
}

// callRoll asks the servers as the agent would, unless they are known to turn that down. self may be nil.
func (w *waiter) callRoll(
	ctx context.Context, self *cluster.Self, peers []cluster.RaftPeer, leader netip.AddrPort,
) *roll {
	members, _ := probe.ReadMembers(ctx, w.agent, cluster.LAN) // without them, addresses stand for names
	if self == nil {
		self = new(cluster.Self)
	} else if !slices.ContainsFunc(members, func(m cluster.Member) bool { return m.Name == self.Name }) {
		members = append(members, self.Member)
	}
	r := newRoll(peers, members)
	for _, s := range r.servers {
		if s.Datacenter == "" {
			s.Datacenter, s.UseTLS = self.Datacenter, self.UseTLS
		}
		if s.own = self.IsServer() && s.ID == self.ID; s.own {
			s.line = &w.own
		}
		// How the others fare must not hold up the answer about this one.
		if !w.SafeToStop && w.Voters == 0 && !s.own && cluster.RPCAddr(&s.Member) != leader && s.raftAddr != leader {
			s.fault = "was not asked"
		}
		if !self.IsServer() && (s.Datacenter == "" || s.UseTLS && w.RPC.CertFile == "") {
			w.lockedOut = errNeedsTLS.Error()
		}
	}
	if w.lockedOut == "" {
		prober := &probe.Prober{RPC: cluster.RPCAccess{RPCSettings: w.RPC}}
		if bind := self.LAN.Bind.Addr(); slices.Contains(probe.Host{}.LocalIPs(), bind) {
			prober.From = bind // as the agent does, and as a firewall may demand
		}
		r.call(ctx, prober, w.patience, leader)
		w.lockedOut = r.lockedOut()
	}
	return r
}

// checkVotersWithToken is for where only the leader can say who votes.
func (w *waiter) checkVotersWithToken(
	ctx context.Context, self *cluster.Self, raft cluster.Raft, parts *conditionParts,
) *report.Error {
	api := w.own.api
	briefly, cancel := context.WithTimeout(ctx, probe.Limit)
	defer cancel()
	if !raft.Leader.IsValid() {
		if len(raft.Peers) == 0 {
			// This may be the word of a new server with no log. A client keeps to it until a call there fails.
			_ = api.ReachLeader(briefly)
		}
		// The server that a client keeps to may be the one that is gone.
		parts.add(false, explained(cluster.Count(w.Voters, "voter", "voters"), "no leader answers through this agent"))
		return nil
	}
	health, err := api.ServerHealth(briefly)
	if err != nil && report.AsFailure(err, report.CodeAgentUnreachable).Reason == report.CodeAccessDenied {
		return w.denied(report.Fail(report.CodeAccessDenied, "the token may not read which servers are voters").
			WithHint(needOperatorRead))
	} else if err != nil {
		parts.add(false, explained(cluster.Count(w.Voters, "voter", "voters"),
			fmt.Sprint("the leader did not count them: ", probe.StatusError(err))))
		return nil
	}

	var peers []cluster.RaftPeer
	for _, server := range health {
		peers = append(peers, server.RaftPeer)
	}
	if r := w.callRoll(ctx, self, peers, raft.Leader); w.lockedOut == "" {
		newTally(r, peers).checkVoters(w.Voters, parts)
	} else {
		w.leadersTally(ctx, health, raft).checkVoters(w.Voters, parts)
	}
	return nil
}

// leadersTally is for a caller without a certificate, such as an auto_encrypt client. The leader's
// assessment can be seconds old, so a server that has since left, or whose port is not open, is taken off.
func (w *waiter) leadersTally(ctx context.Context, health []consulapi.ServerHealth, raft cluster.Raft) tally {
	ctx, cancel := context.WithTimeout(ctx, w.patience)
	defer cancel()
	return tally{marks: cluster.Each(ctx, health, func(ctx context.Context, server consulapi.ServerHealth) mark {
		m := mark{name: server.Name}
		switch _, err := serverrpc.Greet(ctx, serverrpc.Request{Addr: server.Addr}); {
		case !slices.Contains(raft.Peers, server.Addr):
			m.whyNotIn = "has left"
		case err != nil:
			m.whyNotIn = "does not answer"
		case !server.Healthy:
			m.whyNotIn = "is failing or behind"
		case !server.Voter:
			m.whyNotIn = "does not vote yet"
		}
		return m
	})}
}
