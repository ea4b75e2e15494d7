package checks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
)

const (
	// dialAfter is how long a ping goes unanswered before the member's TCP is tried too.
	dialAfter = 300 * time.Millisecond
	// closerLooks is for how many members of a pool it is worth a read of the whole list to learn why only TCP answers.
	closerLooks = 8
)

// poolPings is what came of --reach in one pool.
type poolPings struct {
	reaches []cluster.Reach
	paths   []serverPath
	noPaths string // why the servers did not probe each other, where pings were sent
}

func (s *survey) pingsOf(g poolGroup) (all poolPings) {
	for _, pool := range g {
		if p := s.pings[pool]; p != nil {
			all.reaches, all.paths = append(all.reaches, p.reaches...), append(all.paths, p.paths...)
			all.noPaths = cmp.Or(all.noPaths, p.noPaths)
		}
	}
	return all
}

func (s *survey) pingPools(ctx context.Context) {
	if !s.Reach {
		s.noPings = "pass the Reach option to test this"
		return
	}
	stop, whyNot := s.prober.StartPings()
	defer stop()
	if whyNot != "" {
		s.noPings = whyNot
		return
	}
	for i, pings := range cluster.Each(ctx, s.pools.List, s.pingPool) {
		s.pings[s.pools.List[i]] = pings
	}
}

func (s *survey) pingPool(ctx context.Context, pool *observe.Pool) *poolPings {
	servers := cluster.AliveServers(pool.Members)
	slices.SortStableFunc(servers, func(a, b cluster.Member) int { return cmp.Compare(a.Datacenter, b.Datacenter) })
	clients := cluster.MembersWhere(pool.Members, func(m *cluster.Member) bool { return m.Alive() && !m.IsServer() })
	untried := func(m cluster.Member) cluster.Reach { return cluster.Reach{Member: m} }
	pings := &poolPings{reaches: mapped(slices.Concat(servers, clients), untried)}
	ofServers, ofClients := pings.reaches[:len(servers)], pings.reaches[len(servers):]
	s.pace.run(ctx, len(servers), func(i int) { ofServers[i] = s.prober.Reach(ctx, servers[i]) })
	answersPings := func(r cluster.Reach) bool { return r.Small == cluster.EchoHeard }
	if slices.ContainsFunc(ofServers, onlyTCP) && !slices.ContainsFunc(ofServers, answersPings) {
		// It is this host's UDP that is blocked, and thousands of lost pings would add nothing.
		return &poolPings{reaches: ofServers, noPaths: "no server answers this host's pings"}
	}
	cluster.Together(func() { s.probePaths(ctx, pings, ofServers) }, func() {
		s.pace.run(ctx, len(ofClients), func(i int) { s.ping(ctx, &ofClients[i]) })
		s.lookCloser(ctx, ofClients)
	})
	return pings
}

func onlyTCP(r cluster.Reach) bool { return r.TCP == cluster.EchoHeard && lost(r.Small) }

// ping costs a member that answers one packet, and no connection.
func (s *survey) ping(ctx context.Context, r *cluster.Reach) {
	dialing, stopDialing := context.WithCancel(ctx)
	defer stopDialing()
	var tcp cluster.Echo
	var cause string
	cluster.Together(func() {
		r.Small = s.prober.Pinger.Ping(ctx, &r.Member)
		if r.Small == cluster.EchoHeard {
			stopDialing()
		}
	}, func() {
		if cluster.Sleep(dialing, dialAfter) {
			tcp, cause, _ = s.prober.Connect(dialing, r.Member.Addr)
		}
	})
	if lost(r.Small) {
		r.TCP, r.TCPCause = tcp, cause
	}
}

// lookCloser tells blocked UDP from a member that is frozen or has another key.
func (s *survey) lookCloser(ctx context.Context, reaches []cluster.Reach) {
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
