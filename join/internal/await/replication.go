package await

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// catchUpTimeout is the time that a follower has to get what the leader had when it was asked.
	catchUpTimeout = 500 * time.Millisecond
	// catchUpPause is under the 50 to 100 ms after which even an idle leader writes to each follower.
	catchUpPause = 40 * time.Millisecond
)

// agentConn asks the agent through its API, since a NAT may not turn its advertised address back.
type agentConn struct {
	agent Agent
	peers []cluster.RaftPeer // as of its last answer
}

func (c *agentConn) Progress(ctx context.Context) (cluster.Progress, error) {
	progress, peers, err := c.agent.Progress(ctx)
	if err == nil {
		c.peers = peers
	}
	return progress, err
}

func (c *agentConn) ReadConsistently(ctx context.Context, _ string) error {
	return c.agent.ReadConsistently(ctx)
}

func (*agentConn) Close() {}

// server is one server, and what it said when it was asked.
type server struct {
	cluster.Member                // for a peer that gossip does not show, only an address
	raftAddr       netip.AddrPort // where the Raft configuration has it, which may be where it was

	isAgent  bool
	conn     observe.ServerConn // nil unless it answers
	progress cluster.Progress
	// fault says why it is not level with the leader, whether or not it votes. It is empty for one that is.
	fault    string
	needsTLS bool // the fault is this process's, which lacks the certificate
}

// leads is the server's own word.
func (s *server) leads() bool { return judge.Leads(&s.Member, s.progress.Raft) }

// dialer opens a connection to a server's RPC port.
type dialer func(context.Context, cluster.Member) (observe.ServerConn, error)

// replication is how far the leader's log has come to each server that the agent knows of.
type replication struct {
	servers []*server
	leader  *server // nil without one
	// whyNoCommit is empty where the leader was seen to commit, or was not asked to.
	whyNoCommit string
}

// listServers lists the Raft peers at their present addresses, and then the other servers in gossip.
func listServers(peers []cluster.RaftPeer, members []cluster.Member) *replication {
	r := new(replication)
	others := cluster.MembersWhere(members, (*cluster.Member).IsServer)
	for _, peer := range peers {
		s := &server{raftAddr: peer.Addr}
		if member := memberOf(peer, others); member != nil {
			s.Member = *member
			others = slices.DeleteFunc(others, func(m cluster.Member) bool { return m.Name == s.Name })
		} else {
			s.Member = serverAt(peer)
			if successor := cluster.ServerAt(members, peer.Addr); successor != nil && successor.Alive() {
				s.fault = "is gone, and " + successor.Name + " has its address"
			}
		}
		r.servers = append(r.servers, s)
	}
	for _, member := range others {
		r.servers = append(r.servers, &server{Member: member})
	}
	return r
}

// serverAt stands in for a peer that gossip does not show.
func serverAt(peer cluster.RaftPeer) cluster.Member {
	return cluster.Member{
		Name: peer.Addr.String(), ID: peer.ID, Addr: peer.Addr, RPCPort: peer.Addr.Port(), Role: report.RoleServer,
	}
}

// memberOf finds a peer in gossip: by its node ID, or without one by its address. An alive member comes first.
func memberOf(peer cluster.RaftPeer, members []cluster.Member) *cluster.Member {
	if peer.ID == "" {
		return cluster.ServerAt(members, peer.Addr)
	}
	return cluster.FindServer(members, func(m *cluster.Member) bool { return m.ID == peer.ID })
}

func (r *replication) find(fits func(*server) bool) *server {
	if i := slices.IndexFunc(r.servers, fits); i >= 0 {
		return r.servers[i]
	}
	return nil
}

// measure asks the servers in two steps. The first finds who answers and who leads, and may wait
// for a silent host. The second takes the evidence, which is then fresh.
func (r *replication) measure(
	ctx context.Context, dial dialer, timeout time.Duration, agentsLeader netip.AddrPort, needCommit bool,
) {
	connecting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cluster.Each(connecting, r.servers, func(ctx context.Context, s *server) bool { return s.connect(ctx, dial) })
	defer func() {
		for _, s := range r.servers {
			s.disconnect()
		}
	}()
	isPeer := func(s *server) bool { return s.raftAddr.IsValid() }
	hasNoLog := r.find(isPeer) == nil
	leader := r.find(func(s *server) bool {
		// Another cluster's leader may have a dead peer's address, or be in the pool, so the agent or its log must agree.
		isOurs := s.progress.Leader == agentsLeader || !agentsLeader.IsValid() && s.Alive() && (isPeer(s) || hasNoLog)
		return s.conn != nil && s.leads() && isOurs
	})
	if leader == nil {
		return
	}

	ctx, cancel = context.WithTimeout(ctx, timeout+catchUpTimeout)
	defer cancel()
	asked := time.Now()
	answered := leader.readProgress(ctx)
	if !answered || !leader.leads() {
		return
	}
	r.leader = leader
	cluster.Each(ctx, r.servers, func(ctx context.Context, s *server) bool {
		if s == leader && needCommit {
			r.whyNoCommit = leader.whyNoCommit(ctx)
		}
		return s == leader || s.conn != nil && s.catchUp(ctx, leader.progress, asked)
	})
	// The configuration is read last: a new server may have taken a voter's address while they were asked.
	agent := r.find(func(s *server) bool { return s.isAgent })
	if agent != nil && agent.conn != nil {
		_, _ = agent.conn.Progress(ctx) // its connection keeps the latest configuration that it got
	}
}

// whyNoCommit is empty for a leader that commits. One whose disk is frozen still
// sends heartbeats, and has nothing that its followers lack, so only this shows it.
func (s *server) whyNoCommit(ctx context.Context) string {
	err := s.conn.ReadConsistently(ctx, s.Datacenter)
	switch {
	case err == nil:
		return ""
	case cluster.Expired(ctx):
		return "the leader " + s.Name + " does not commit writes: a consistent read got no answer in time"
	}
	return "the leader " + s.Name + " could not be shown to commit writes: " + observe.StatusError(err)
}

// catchUp gives a follower a moment to become level with a leader that was asked at a given time.
func (s *server) catchUp(ctx context.Context, leader cluster.Progress, asked time.Time) (level bool) {
	until := time.Now().Add(catchUpTimeout)
	for s.readProgress(ctx) {
		switch judge.LagOf(s.progress, leader, asked) {
		case judge.Level:
			s.fault = ""
			return true
		case judge.OtherLeader:
			s.fault = "has another leader, " + s.progress.Leader.String()
		case judge.NoContact:
			s.fault = "does not hear from the leader"
		case judge.LogBehind:
			s.fault = "is behind the leader's log"
		}
		if time.Now().After(until) || !cluster.Sleep(ctx, catchUpPause) {
			break
		}
	}
	return false
}

func (s *server) connect(ctx context.Context, dial dialer) (answered bool) {
	// Gossip's bad news is believed: the leader is about to act on it.
	switch s.Status {
	case cluster.StatusFailed:
		s.fault = "has failed"
	case cluster.StatusLeaving:
		s.fault = "is leaving; if it is in fact running, run consul join on it with the address of another server"
	case cluster.StatusLeft:
		s.fault = "has left"
	default:
	}
	if s.fault != "" {
		s.disconnect()
		return false
	}
	if !s.isAgent {
		conn, err := dial(ctx, s.Member)
		if err != nil {
			s.giveUp(ctx, err)
			return false
		}
		s.conn = conn
	}
	return s.readProgress(ctx)
}

func (s *server) readProgress(ctx context.Context) (answered bool) {
	var err error
	s.progress, err = s.conn.Progress(ctx)
	if err != nil {
		s.giveUp(ctx, err)
	}
	return err == nil
}

// giveUp records why a call failed, and asks the server no more.
func (s *server) giveUp(ctx context.Context, err error) {
	switch {
	case errors.Is(err, observe.ErrNeedsTLS), errors.Is(err, serverrpc.ErrTLSFiles):
		s.fault, s.needsTLS = "can't be asked: "+err.Error(), true
	case errors.Is(err, serverrpc.ErrTLS):
		s.fault = "can't be asked: " + err.Error()
	case cluster.Expired(ctx):
		s.fault = "does not answer"
	default:
		s.fault = "does not answer: " + cluster.RootCause(err).Error()
	}
	s.disconnect()
}

func (s *server) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// whyNoneCanBeAsked is empty unless the servers take no call from this process, for want of a certificate.
func (r *replication) whyNoneCanBeAsked() string {
	refusing := r.find(func(s *server) bool { return s.needsTLS })
	answering := r.find(func(s *server) bool { return !s.isAgent && s.fault == "" })
	if refusing == nil || answering != nil {
		return ""
	}
	return refusing.Name + " " + refusing.fault
}
