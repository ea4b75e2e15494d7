package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// maxMatrixServers bounds the probes between servers, which grow with the square.
	maxMatrixServers = 64
	// dialAfter is how long a ping goes unanswered before the member's TCP is tried too.
	dialAfter = 300 * time.Millisecond
	// closerLooks is for how many members of a pool it is worth a read of the whole list to learn why only TCP answers.
	closerLooks = 8
)

func (s *surveyor) reach(ctx context.Context) {
	if !s.config.Reach {
		s.facts.NoPings = "pass --reach"
		return
	}
	stop, whyNot := s.prober.StartPings()
	defer stop()
	if s.facts.NoPings = whyNot; whyNot != "" {
		return
	}
	cluster.Each(ctx, s.facts.Pools, func(ctx context.Context, pool *diagnose.Surveyed) struct{} {
		s.reachPool(ctx, pool)
		return struct{}{}
	})
}

func (s *surveyor) reachPool(ctx context.Context, pool *diagnose.Surveyed) {
	servers := cluster.AliveServers(pool.Members)
	slices.SortStableFunc(servers, func(a, b cluster.Member) int { return cmp.Compare(a.Datacenter, b.Datacenter) })
	clients := cluster.MembersWhere(pool.Members, func(m *cluster.Member) bool { return m.Alive() && !m.IsServer() })
	for _, member := range slices.Concat(servers, clients) {
		pool.Reach = append(pool.Reach, cluster.Reach{Member: member})
	}
	ofServers, ofClients := pool.Reach[:len(servers)], pool.Reach[len(servers):]
	s.pace.run(ctx, len(servers), func(i int) { ofServers[i] = s.prober.Reach(ctx, servers[i]) })
	if slices.ContainsFunc(ofServers, onlyTCP) && !slices.ContainsFunc(ofServers, func(r cluster.Reach) bool { return r.Small == cluster.EchoHeard }) {
		// It is this host's UDP that is blocked, and thousands of lost pings would add nothing.
		pool.Reach, pool.NoPaths = ofServers, "no server answers this host's pings"
		return
	}
	cluster.Together(func() { s.probePaths(ctx, pool, ofServers) }, func() {
		s.pace.run(ctx, len(ofClients), func(i int) { s.ping(ctx, &ofClients[i]) })
		s.lookCloser(ctx, ofClients)
	})
}

func onlyTCP(r cluster.Reach) bool {
	return r.TCP == cluster.EchoHeard && r.Small != cluster.EchoHeard && r.Small != cluster.EchoUntried
}

// ping costs a member that answers one packet, and no connection.
func (s *surveyor) ping(ctx context.Context, r *cluster.Reach) {
	dialing, stopDialing := context.WithCancel(ctx)
	defer stopDialing()
	var tcp cluster.Echo
	var cause string
	cluster.Together(func() {
		if r.Small = s.prober.Pinger.Ping(ctx, &r.Member); r.Small == cluster.EchoHeard {
			stopDialing()
		}
	}, func() {
		if cluster.Sleep(dialing, dialAfter) {
			tcp, cause, _ = s.prober.Connect(dialing, r.Member.Addr)
		}
	})
	if r.Small != cluster.EchoHeard && r.Small != cluster.EchoUntried {
		r.TCP, r.TCPCause = tcp, cause
	}
}

// lookCloser tells blocked UDP from a member that is frozen or has another key.
func (s *surveyor) lookCloser(ctx context.Context, reaches []cluster.Reach) {
	var unclear []*cluster.Reach
	for i := range reaches {
		if onlyTCP(reaches[i]) {
			unclear = append(unclear, &reaches[i])
		}
	}
	sample := cluster.First(closerLooks, unclear)
	s.pace.run(ctx, len(sample), func(i int) {
		if look := s.prober.Look(ctx, sample[i].Member.Addr); look.Outcome != cluster.LookRead && !cluster.Expired(ctx) {
			sample[i].TCP, sample[i].TCPCause = cluster.EchoLost, "connected, but "+look.Failure.Message
		}
	})
	if cluster.Expired(ctx) || slices.ContainsFunc(sample, func(r *cluster.Reach) bool { return !onlyTCP(*r) }) {
		// UDP is to blame for the rest only if it is for all of those.
		for _, r := range unclear {
			if r.TCPCause == "" && (cluster.Expired(ctx) || !slices.Contains(sample, r)) {
				r.TCP, r.TCPCause = cluster.EchoLost, "connected, but it answers no ping"
			}
		}
	}
}

func (s *surveyor) probePaths(ctx context.Context, pool *diagnose.Surveyed, servers []cluster.Reach) {
	if len(servers) > maxMatrixServers {
		pool.NoPaths = fmt.Sprintf("its %d servers are past the limit of %d", len(servers), maxMatrixServers)
		return
	}
	var probes []int
	for i := range servers {
		for j := range servers {
			if i == j {
				continue
			}
			path := cluster.Path{From: &servers[i].Member, To: &servers[j].Member, State: report.PathUntried}
			switch standing := s.facts.Standing(path.From, path.To); {
			case standing == cluster.StatusFailed:
				path.State = report.PathFailed
			case standing == cluster.StatusAlive && servers[i].Small == cluster.EchoHeard:
				probes = append(probes, len(pool.Paths))
			}
			pool.Paths = append(pool.Paths, path)
		}
	}
	states := map[cluster.Echo]report.PathState{cluster.EchoHeard: report.PathOK, cluster.EchoLost: report.PathLost}
	s.pace.run(ctx, len(probes), func(i int) {
		path := &pool.Paths[probes[i]]
		path.State = cmp.Or(states[s.prober.Pinger.PingThrough(ctx, path.From, path.To)], report.PathUntried)
	})
}
