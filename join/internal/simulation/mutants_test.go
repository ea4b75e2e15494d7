package simulation

import (
	"cmp"
	"context"
	"flag"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/memcluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

var runMutants = flag.Bool("mutants", false, "mislead the rule in several ways, and expect the simulation to "+
	"notice each")

// mutantSeeds is how many seeds a property gets to catch a mutant.
const mutantSeeds = 20_000

// mutant is one fault, made by changing what the real code is told or is set to do. The zero value is none.
type mutant struct {
	name     string
	caughtBy property

	runs      map[command]command
	configure func(*process)
	self      func(*process, *cluster.Self)
	member    func(*process, *cluster.Member) // in the agent's list, and in a look
	raft      func(*process, *cluster.Raft)   // from the status API, from a server, and in the log
	clock     uint64                          // of every pool that is read
	catalog   func(*process, *cluster.CatalogNode)
	peers     func(*process, *[]cluster.RaftPeer) // in the agent's own Raft configuration, as the gate reads it
	progress  func(*process, *cluster.Progress)   // of a server that is asked on its RPC port
	// ownPoolOnly hides from doctor the targets that are outside the agent's pool.
	ownPoolOnly bool
	// formerPeers has preflight read every configuration in the Raft store, and noRaftStore none.
	formerPeers, noRaftStore bool
	// remembersFailures lists the servers that have been replaced as failed, whatever the agent has forgotten.
	remembersFailures bool
	// echoesOwnProgress has a server that can't be asked answer as the agent does.
	echoesOwnProgress bool
	// The rest hide the snapshot or hold it up, resolve a name only once, and keep the deadline from a join.
	noSnapshot, slowSnapshot, firstAnswerStays, patientJoin bool
}

func ipAsID(ip netip.Addr) string { return "id-" + ip.String() }

var mutants = []mutant{
	{name: "explain joins", caughtBy: readsNeverJoin, runs: map[command]command{explain: ensure}},
	{name: "check imagines a leader", caughtBy: checkPredictsEnsure, raft: func(p *process, r *cluster.Raft) {
		if p.command == check && len(r.Peers) > 0 {
			r.Leader = r.Peers[0]
		}
	}},
	{name: "being a target is enough", caughtBy: aloneIsNoSuccess, configure: func(p *process) {
		p.config.AllowAlone = true
	}},
	{
		name: "only a leader makes a log held", caughtBy: neverMerges,
		self: func(_ *process, s *cluster.Self) { s.RaftPeers = nil },
		raft: func(_ *process, r *cluster.Raft) {
			if !r.Leader.IsValid() {
				r.Peers = nil
			}
		},
	},
	{name: "an unreadable pool is always joinable", caughtBy: neverMerges, configure: func(p *process) {
		p.config.AllowMerge = p.config.AllowMerge || p.host.keyless
	}},
	{name: "a client that has lost its servers follows anything", caughtBy: neverMerges, configure: func(p *process) {
		p.config.Follow = policy.FollowAny
	}},
	{
		name: "an IP is as good as a node ID", caughtBy: neverMerges,
		member: func(_ *process, m *cluster.Member) { m.ID = ipAsID(m.Addr.Addr()) },
		self: func(_ *process, s *cluster.Self) {
			s.ID = ipAsID(s.Addr.Addr())
			for i := range s.RaftPeers {
				s.RaftPeers[i].ID = ipAsID(s.RaftPeers[i].Addr.Addr())
			}
		},
	},
	{name: "the agent's own Raft configuration is ignored", caughtBy: watchersHeal,
		self: func(_ *process, s *cluster.Self) { s.RaftPeers = nil }},
	{name: "every pool is new", caughtBy: neverMerges, clock: 1, raft: func(p *process, r *cluster.Raft) {
		if !slices.Contains(r.Peers, p.RPCAddr()) {
			*r = cluster.Raft{}
		}
	}},
	{name: "this side is always new", caughtBy: neverMerges, noSnapshot: true, self: func(_ *process, s *cluster.Self) {
		s.LAN.EventClock = 1
	}},
	{name: "every Raft has the agent's own peers", caughtBy: serverKeepsToItsRaft,
		raft: func(p *process, r *cluster.Raft) {
			if own, _ := p.ReadRaftLog(p.fleet.ctx, ""); len(own.Peers) > 0 && len(r.Peers) > 0 {
				*r = cluster.Raft{Peers: own.Peers}
			}
		}},
	{name: "being in the catalog is enough", caughtBy: confirmedIsListed,
		catalog: func(_ *process, n *cluster.CatalogNode) { n.Alive = n.Found }},
	{name: "serfHealth alone confirms", caughtBy: confirmedIsListed, catalog: func(p *process, n *cluster.CatalogNode) {
		n.ID, n.IP = p.Config().NodeID, p.IP()
	}},
	{name: "any entry under the name confirms", caughtBy: confirmedIsListed, member: func(p *process, m *cluster.Member) {
		if m.Name == p.Name() {
			m.ID, m.Addr, m.Status = p.Config().NodeID, p.LANAddr(), cluster.StatusAlive
		}
	}},
	{name: "a name is resolved only until it first answers", caughtBy: watchersHeal, firstAnswerStays: true},
	{name: "a join ignores the deadline", caughtBy: endsByDeadline, patientJoin: true},
	{name: "preflight does not see the server's log", caughtBy: commandsAgree, configure: func(p *process) {
		p.start.Profile.Server = false
	}},
	{name: "survey takes each server for a leader of its own", caughtBy: accusesOnlyTwoLogs,
		raft: func(p *process, r *cluster.Raft) {
			if p.command == survey && len(r.Peers) > 1 {
				r.Leader = r.Peers[int(time.Now().UnixNano())%len(r.Peers)]
				r.Peers = []netip.AddrPort{r.Leader}
			}
		}},
	{name: "preflight does not read the snapshot", caughtBy: clearStartIsSafe, noSnapshot: true},
	{name: "the gate takes every peer for a voter", caughtBy: gateKeepsQuorum,
		peers: func(_ *process, peers *[]cluster.RaftPeer) {
			for i := range *peers {
				(*peers)[i].Voter = true
			}
		}},
	{name: "the gate takes gossip's word for a server that does not answer", caughtBy: gateKeepsQuorum,
		echoesOwnProgress: true},
	{name: "every survivor's log is as recent as the next", caughtBy: recoveryIsSafe,
		progress: func(_ *process, progress *cluster.Progress) { progress.Log = cluster.LogEnd{Term: 1, Index: 1} }},
	{name: "doctor offers peers.json without a look at the targets", caughtBy: recoveryIsSafe, ownPoolOnly: true},
	{name: "former peers count", caughtBy: serverKeepsToItsRaft, formerPeers: true},
	{name: "preflight takes a server's log for empty", caughtBy: serverKeepsToItsRaft, noRaftStore: true},
	{name: "a restarted client is still cut off", caughtBy: neverWorse, remembersFailures: true},
	{name: "preflight takes 2 s over the snapshot", caughtBy: neverWorse, slowSnapshot: true},
}

func TestMutants(t *testing.T) {
	if !*runMutants {
		t.Skip("make mutants runs them")
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			for seed := uint64(1); seed <= mutantSeeds; seed++ {
				if caught := simulate(t, seed, &m).violation; caught != "" {
					t.Log(caught)
					if violation := simulate(t, seed, &mutant{}).violation; violation != "" {
						t.Errorf("that proves nothing, since the real rule fails there too: %s", violation)
					}
					return
				}
			}
			t.Errorf("property %d did not catch it", m.caughtBy)
		})
	}
}

// infect puts the mutant between the real code and the process, which still notes the truth.
func (m *mutant) infect(p *process) {
	if m.name == "" {
		return
	}
	l := &liar{process: p, mutant: m}
	p.config.Agent, p.config.Network, p.config.Resolver = l, l, l
	p.waiting.Agent, p.waiting.Network = l, l
	if m.configure != nil {
		m.configure(p)
	}
}

type liar struct {
	*process
	mutant  *mutant
	answers sync.Map
}

func distort[T any](p *process, change func(*process, *T), value T) T {
	if change != nil {
		change(p, &value)
	}
	return value
}

func (l *liar) distortAll(members []cluster.Member) []cluster.Member {
	for i := range members {
		members[i] = distort(l.process, l.mutant.member, members[i])
	}
	return members
}

func (l *liar) SelfOrPartial(ctx context.Context) (cluster.Self, error) {
	self, err := l.process.SelfOrPartial(ctx)
	return distort(l.process, l.mutant.self, self), err
}

func (l *liar) Members(ctx context.Context, pool cluster.Pool) ([]cluster.Member, error) {
	members, err := l.process.Members(ctx, pool)
	for _, server := range l.world.Agents() {
		if l.mutant.remembersFailures && isServer(server) && l.fleet.isRetired(server) && !lists(l.Agent, server) {
			members = append(members, cluster.Member{
				Name: server.Name(), ID: server.Config().NodeID, Addr: server.LANAddr(),
				Role: report.RoleServer, Status: cluster.StatusFailed,
			})
		}
	}
	return l.distortAll(members), err
}

func (l *liar) Raft(ctx context.Context) (cluster.Raft, error) {
	raft, err := l.process.Raft(ctx)
	return distort(l.process, l.mutant.raft, raft), err
}

func (l *liar) AskServer(ctx context.Context, query cluster.ServerQuery) cluster.ServerAnswer {
	answer := l.process.AskServer(ctx, query)
	answer.Raft = distort(l.process, l.mutant.raft, answer.Raft)
	return answer
}

func (l *liar) Progress(ctx context.Context) (cluster.Progress, []cluster.RaftPeer, error) {
	progress, peers, err := l.process.Progress(ctx)
	return progress, distort(l.process, l.mutant.peers, peers), err
}

func (l *liar) DialServer(ctx context.Context, query cluster.ServerQuery) (observe.ServerConn, error) {
	conn, err := l.process.DialServer(ctx, query)
	return lyingServer{conn, l}, err
}

type lyingServer struct {
	observe.ServerConn
	liar *liar
}

func (s lyingServer) Progress(ctx context.Context) (cluster.Progress, error) {
	progress, err := s.ServerConn.Progress(ctx)
	if err != nil && s.liar.mutant.echoesOwnProgress {
		progress, _, err = s.liar.Agent.Progress(ctx)
	}
	return distort(s.liar.process, s.liar.mutant.progress, progress), err
}

func (l *liar) CatalogNode(ctx context.Context, name string) (cluster.CatalogNode, error) {
	node, err := l.process.CatalogNode(ctx, name)
	return distort(l.process, l.mutant.catalog, node), err
}

func (l *liar) ReadSnapshot(ctx context.Context, dir, name string, afterLeave bool) ([]cluster.Member, error) {
	if l.mutant.slowSnapshot && l.command == preflight {
		time.Sleep(allowedDelay)
	}
	if l.mutant.noSnapshot {
		return nil, nil
	}
	return l.process.ReadSnapshot(ctx, dir, name, afterLeave)
}

func (l *liar) ReadRaftLog(ctx context.Context, dir string) (cluster.Raft, error) {
	if l.mutant.noRaftStore {
		return cluster.Raft{}, nil
	}
	raft, err := l.process.ReadRaftLog(ctx, dir)
	if l.mutant.formerPeers {
		for _, peer := range l.State(report.LAN).FormerPeers {
			raft.Peers, raft.PeerIDs = append(raft.Peers, peer.RPCAddr()), append(raft.PeerIDs, peer.Config().NodeID)
		}
	}
	return raft, err
}

func (l *liar) Resolve(ctx context.Context, target discover.Target) discover.Result {
	if first, known := l.answers.Load(target); known {
		return first.(discover.Result)
	}
	result := l.process.Resolve(ctx, target)
	if l.mutant.ownPoolOnly && l.command == doctor {
		result.Endpoints = cluster.Where(result.Endpoints, func(endpoint discover.Endpoint) bool {
			return slices.Contains(memcluster.IPs(poolOf(l.Agent, report.LAN)...), endpoint.IP)
		})
	}
	if l.mutant.firstAnswerStays && len(result.Endpoints) > 0 {
		l.answers.Store(target, result)
	}
	return result
}

func (l *liar) Join(ctx context.Context, pool cluster.Pool, addr netip.AddrPort) error {
	if l.mutant.patientJoin {
		ctx = context.WithoutCancel(ctx)
	}
	return l.process.Join(ctx, pool, addr)
}

func (l *liar) Dial(ctx context.Context, from netip.Addr, addr netip.AddrPort) (gossip.Conn, error) {
	link, err := l.process.Dial(ctx, from, addr)
	return lyingLink{link, l}, err
}

type lyingLink struct {
	gossip.Conn
	liar *liar
}

func (l lyingLink) Read(ctx context.Context, keys [][]byte, sendClear bool) (cluster.Look, error) {
	look, err := l.Conn.Read(ctx, keys, sendClear)
	look.Members, look.EventClock = l.liar.distortAll(look.Members), cmp.Or(l.liar.mutant.clock, look.EventClock)
	return look, err
}
