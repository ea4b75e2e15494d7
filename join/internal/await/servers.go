package await

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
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
	if self != nil && self.IsServer() {
		*raft, _ = observe.ReadRaft(ctx, w.Agent)
		return w.checkOnServer(ctx, self, raft, parts)
	}
	var err error
	if self == nil || w.Voters > 0 {
		*raft, err = observe.ReadRaft(ctx, w.Agent)
	}
	isClient := self != nil || errors.Is(err, cluster.ErrNoServers)
	switch {
	case !isClient && (w.CaughtUp || w.SafeToStop):
		return w.denied(denial)
	case w.CaughtUp:
		return report.Fail(report.CodeUsage, "only a server can catch up, and this agent is a client").
			WithHint("wait for a leader instead, with the Leader option")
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
	ctx context.Context, self *cluster.Self, raft *cluster.Raft, parts *conditionParts,
) *report.Error {
	w.agentConn.peers = self.RaftPeers
	r := w.askServers(ctx, self, self.RaftPeers, raft.Leader)
	switch {
	case w.whyNoRPC != "" && (w.CaughtUp || w.SafeToStop):
		w.waitingCannotHelp = true
		return report.Fail(report.CodeConditionUnmet, "the servers can't be asked about Raft: %s", w.whyNoRPC).
			WithHint(needTLSFiles)
	case w.whyNoRPC != "":
		return w.checkVotersWithToken(ctx, self, *raft, parts)
	case r.leader != nil:
		raft.Leader = r.leader.progress.Leader // the agent may have named none, a moment before
	}
	count := countVoters(r, w.agentConn.peers)
	if w.Whole {
		count.checkWhole(w.Voters, parts)
		if len(parts.missing) > 0 {
			return nil // the rest would only name the same servers again
		}
	} else if w.Voters > 0 {
		count.checkVoters(w.Voters, parts)
	}
	if w.CaughtUp {
		count.checkCaughtUp(self.Name, self.ReadReplica || self.Runtime.InRedundancyZone, parts)
	}
	if w.SafeToStop {
		count.checkSafeToStop(self.Name, parts)
	}
	return nil
}

// askServers asks the servers as the agent would, unless they are known to turn that down. self may be nil.
func (w *waiter) askServers(
	ctx context.Context, self *cluster.Self, peers []cluster.RaftPeer, leader netip.AddrPort,
) *replication {
	members, _ := observe.ReadMembers(ctx, w.Agent, report.LAN) // without them, addresses stand for names
	if self == nil {
		self = new(cluster.Self)
	} else if !slices.ContainsFunc(members, func(m cluster.Member) bool { return m.Name == self.Name }) {
		members = append(members, self.Member)
	}
	// How the others fare must not hold up the answer about this one.
	othersMatter := w.SafeToStop || w.Voters > 0
	r := listServers(peers, members)
	for _, s := range r.servers {
		if s.Datacenter == "" {
			s.Datacenter, s.UseTLS = self.Datacenter, self.UseTLS
		}
		s.isAgent = self.IsServer() && s.ID == self.ID
		isLeader := cluster.RPCAddr(&s.Member) == leader || s.raftAddr == leader
		if s.isAgent {
			s.conn = &w.agentConn
		} else if !othersMatter && !isLeader {
			s.fault = "was not asked"
		}
		mayNeedCertificate := s.Datacenter == "" || s.UseTLS && w.RPC.CertFile == ""
		if !self.IsServer() && mayNeedCertificate {
			w.whyNoRPC = observe.ErrNeedsTLS.Error()
		}
	}
	if w.whyNoRPC == "" {
		r.measure(ctx, w.dialerOf(self), w.answerTimeout, leader, w.SafeToStop)
		w.whyNoRPC = r.whyNoneCanBeAsked()
	}
	return r
}

func (w *waiter) dialerOf(self *cluster.Self) dialer {
	var from netip.Addr
	if bind := self.LAN.Bind.Addr(); slices.Contains(w.Network.LocalIPs(), bind) {
		from = bind // as the agent does, and as a firewall may demand
	}
	access := w.RPC
	if running := self.Runtime.TLS; running != nil {
		access.VerifyOutgoing = running.VerifyOutgoing // its files may have changed since it started
	}
	return func(ctx context.Context, server cluster.Member) (observe.ServerConn, error) {
		return w.Network.DialServer(ctx, cluster.ServerQuery{Server: server, From: from, Access: access})
	}
}

// checkVotersWithToken is for where only the leader can say who votes.
func (w *waiter) checkVotersWithToken(
	ctx context.Context, self *cluster.Self, raft cluster.Raft, parts *conditionParts,
) *report.Error {
	briefly, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	if !raft.Leader.IsValid() {
		if len(raft.Peers) == 0 {
			// This may be the word of a new server with no log. A client keeps to it until a call there fails.
			_ = w.Agent.ReachLeader(briefly)
		}
		// The server that a client keeps to may be the one that is gone.
		parts.add(false, explained(cluster.Count(w.Voters, "voter", "voters"), "this agent can't reach a leader"))
		return nil
	}
	health, err := w.Agent.ServerHealth(briefly)
	if consulapi.IsDenial(err) {
		return w.denied(report.Fail(report.CodeAccessDenied, "the token may not read which servers are voters").
			WithHint(needOperatorRead))
	} else if err != nil {
		parts.add(false, explained(cluster.Count(w.Voters, "voter", "voters"),
			fmt.Sprint("the leader did not report the servers' health: ", observe.StatusError(err))))
		return nil
	}

	var peers []cluster.RaftPeer
	for _, server := range health {
		peers = append(peers, server.RaftPeer)
	}
	count := countVoters(w.askServers(ctx, self, peers, raft.Leader), peers)
	if w.whyNoRPC != "" {
		count = w.countByAutopilot(ctx, health, raft)
	}
	count.checkVoters(w.Voters, parts)
	return nil
}

// countByAutopilot is for a caller without a certificate, such as an auto_encrypt client. The leader's
// assessment can be seconds old, so a server that has since left, or whose port is not open, is taken off.
func (w *waiter) countByAutopilot(ctx context.Context, health []consulapi.ServerHealth, raft cluster.Raft) voterCount {
	ctx, cancel := context.WithTimeout(ctx, w.answerTimeout)
	defer cancel()
	assess := func(ctx context.Context, server consulapi.ServerHealth) countedServer {
		counted := countedServer{name: server.Name}
		err := w.Network.ReachServer(ctx, serverAt(server.RaftPeer))
		switch {
		case !slices.Contains(raft.Peers, server.Addr):
			counted.whyNotCounted = "has left"
		case err != nil:
			counted.whyNotCounted = "does not answer"
		case !server.Healthy:
			counted.whyNotCounted = "is failing or behind"
		case !server.Voter:
			counted.whyNotCounted = "does not vote yet"
		}
		return counted
	}
	return voterCount{servers: cluster.Each(ctx, health, assess)}
}
