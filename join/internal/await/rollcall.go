package await

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// catchUpPatience is the time that a follower has to get what the leader had when it was asked.
	catchUpPatience = 500 * time.Millisecond
	// catchUpPause is under the 50 to 100 ms after which even an idle leader writes to each follower.
	catchUpPause = 40 * time.Millisecond
)

// line is a way to ask one server again and again.
type line interface {
	Progress(ctx context.Context) (cluster.Progress, error)
	Close()
}

// ownLine asks the agent through its API, since a NAT may not turn its advertised address back.
type ownLine struct {
	api   *consulapi.Client
	peers []cluster.RaftPeer // as of its last answer
}

func (l *ownLine) Progress(ctx context.Context) (cluster.Progress, error) {
	progress, peers, err := l.api.Progress(ctx)
	if err == nil {
		l.peers = peers
	}
	return progress, err
}

func (*ownLine) Close() {}

// server is one entry of a roll call.
type server struct {
	cluster.Member                // for a peer that gossip does not show, only an address
	raftAddr       netip.AddrPort // where the Raft configuration has it, which may be where it was

	own      bool // it is the agent
	line     line // nil unless it answers
	progress cluster.Progress
	// fault says why it does not count, whether or not it votes. It is empty for one that is well.
	fault     string
	turnedOut bool // the fault is this process's, which lacks the certificate
}

// roll is the servers that an agent knows of, and what each said when it was asked.
type roll struct {
	servers []*server
	leader  *server // nil without one
}

// newRoll lists the Raft peers at their present addresses, and then the other servers in gossip.
func newRoll(peers []cluster.RaftPeer, members []cluster.Member) *roll {
	r := new(roll)
	others := cluster.MembersWhere(members, (*cluster.Member).IsServer)
	for _, peer := range peers {
		s := &server{raftAddr: peer.Addr}
		if member := memberOf(peer, others); member != nil {
			s.Member = *member
			others = slices.DeleteFunc(others, func(m cluster.Member) bool { return m.Name == s.Name })
		} else {
			s.Member = cluster.Member{
				Name: peer.Addr.String(), ID: peer.ID, Addr: peer.Addr, RPCPort: peer.Addr.Port(), Role: report.RoleServer,
			}
			if heir := memberOf(cluster.RaftPeer{Addr: peer.Addr}, members); heir != nil && heir.Alive() {
				s.fault = "is gone, and " + heir.Name + " has its address"
			}
		}
		r.servers = append(r.servers, s)
	}
	for _, member := range others {
		r.servers = append(r.servers, &server{Member: member})
	}
	return r
}

// memberOf finds a peer in gossip: by its node ID, or without one by its address. An alive member comes first.
func memberOf(peer cluster.RaftPeer, members []cluster.Member) *cluster.Member {
	found := cluster.MembersWhere(members, func(m *cluster.Member) bool {
		return m.IsServer() && (m.ID == peer.ID && m.ID != "" || peer.ID == "" && cluster.RPCAddr(m) == peer.Addr)
	})
	if len(found) == 0 {
		return nil
	}
	return &found[max(0, slices.IndexFunc(found, func(m cluster.Member) bool { return m.Alive() }))]
}

func (r *roll) find(fits func(*server) bool) *server {
	if i := slices.IndexFunc(r.servers, fits); i >= 0 {
		return r.servers[i]
	}
	return nil
}

// call asks the servers in two steps. The first finds who answers and who leads, and may wait
// for a silent host. The second takes the evidence, which is then fresh. leader is the agent's word, if it has one.
func (r *roll) call(ctx context.Context, prober *probe.Prober, patience time.Duration, leader netip.AddrPort) {
	greeting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cluster.Each(greeting, r.servers, func(ctx context.Context, s *server) bool { return s.greet(ctx, prober) })
	defer func() {
		for _, s := range r.servers {
			s.hangUp()
		}
	}()

	ctx, cancel = context.WithTimeout(ctx, patience+catchUpPatience)
	defer cancel()
	began := time.Now()
	// A dead peer's address may be a stranger's, so a leader needs the word of the agent or of gossip.
	r.leader = r.find(func(s *server) bool {
		return s.line != nil && s.progress.Leads && (s.progress.Leader == leader || !leader.IsValid() && s.Alive())
	})
	if r.leader == nil || !r.leader.ask(ctx) || !r.leader.progress.Leads {
		r.leader = nil
		return
	}
	lead, until := r.leader.progress, time.Now().Add(catchUpPatience)
	cluster.Each(ctx, r.servers, func(ctx context.Context, s *server) bool {
		for s != r.leader && s.line != nil && s.ask(ctx) {
			s.fault = lag(s.progress, lead, began)
			if s.fault == "" || time.Now().After(until) || !cluster.Sleep(ctx, catchUpPause) {
				break
			}
		}
		return s.fault == ""
	})
}

// lag says how a follower falls short of a leader that was asked at a given time. There is no
// allowance: a few entries or moments behind is also how a server looks that has just been cut off.
func lag(follower, leader cluster.Progress, asked time.Time) string {
	switch {
	case follower.Leader.IsValid() && follower.Leader != leader.Leader:
		return "has another leader, " + follower.Leader.String()
	case !follower.Leader.IsValid() || follower.Heard.Before(asked):
		return "does not hear from the leader"
	case follower.Log.Compare(leader.Log) < 0:
		return "is behind the leader's log"
	}
	return ""
}

func (s *server) greet(ctx context.Context, prober *probe.Prober) bool {
	// Gossip's bad news is believed: the leader is about to act on it.
	switch s.Status {
	case cluster.StatusFailed:
		s.fault = "has failed"
	case cluster.StatusLeaving:
		s.fault = "is leaving"
	case cluster.StatusLeft:
		s.fault = "has left"
	default:
	}
	if s.fault != "" {
		s.hangUp()
		return false
	}
	if s.own {
		return s.ask(ctx)
	}
	request, _ := prober.Request(&s.Member)
	opened, err := serverrpc.Dial(ctx, request)
	if err == nil {
		s.line = opened
		s.progress, err = opened.Progress(ctx)
	}
	if errors.Is(err, serverrpc.ErrClosed) && request.TLS == nil && s.UseTLS {
		err = errNeedsTLS
	}
	return s.note(ctx, err)
}

var errNeedsTLS = errors.New("it demands TLS, and the agent's certificate is not at hand")

func (s *server) ask(ctx context.Context) bool {
	var err error
	s.progress, err = s.line.Progress(ctx)
	return s.note(ctx, err)
}

// note reports whether a call worked, and if not, gives up on the server.
func (s *server) note(ctx context.Context, err error) bool {
	switch {
	case err == nil:
		return true
	case errors.Is(err, errNeedsTLS), errors.Is(err, serverrpc.ErrTLSFiles):
		s.fault, s.turnedOut = "can't be asked: "+err.Error(), true
	case errors.Is(err, serverrpc.ErrTLS):
		s.fault = "can't be asked: " + err.Error()
	case cluster.Expired(ctx):
		s.fault = "does not answer"
	default:
		s.fault = "does not answer: " + cluster.RootCause(err).Error()
	}
	s.hangUp()
	return false
}

func (s *server) hangUp() {
	if s.line != nil {
		s.line.Close()
		s.line = nil
	}
}

// lockedOut says why no server takes a call from this process, if that is so.
func (r *roll) lockedOut() string {
	first := r.find(func(s *server) bool { return s.turnedOut })
	if first == nil || r.find(func(s *server) bool { return !s.own && s.fault == "" }) != nil {
		return ""
	}
	return first.Name + " " + first.fault
}
