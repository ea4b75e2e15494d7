package preflight

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/datadir"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/internal/wording"
)

const (
	// dialTime outlasts one lost packet. With headStart, silent addresses delay a start by less than 2 s.
	dialTime = 1600 * time.Millisecond
	// headStart is for the first looks to account for the other addresses, which then need no dial.
	headStart = 200 * time.Millisecond
	askTime   = dialTime - headStart
	// The first looks are at this many of the targets' addresses, and of the snapshot's members.
	firstTargets, firstOfSnapshot = 32, 8
	// pollTime is how soon the passing of those times is noticed.
	pollTime = 100 * time.Millisecond
)

// vetting gathers the evidence for one start.
type vetting struct {
	start
	config Config
	prober observe.Prober

	began       time.Time
	wantedSince map[netip.AddrPort]time.Time
	givenUp     map[route]bool
}

func (v *vetting) gather(ctx context.Context) {
	v.allowMerge, v.starting, v.running = v.config.AllowMerge, v.config.Starting, v.config.Running
	v.identify(ctx)
	v.readRaft(ctx)
	v.readPools(ctx, v.storedRoutes(ctx))
	v.askServers(ctx, 0)
	v.pools.Sort()

	// An agent that already runs may advertise an address that its files don't show.
	if slices.ContainsFunc(v.rivals(v.pools.List), v.answersAsTwin) {
		ip := cmp.Or(v.prober.From, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
		v.ownPort = v.prober.Look(ctx, netip.AddrPortFrom(ip, v.own.Bind.Port()))
	}
}

// readPools looks at every route while the targets resolve, until none is worth waiting for.
func (v *vetting) readPools(ctx context.Context, stored []route) {
	lookups := targets.NewLookups(ctx)
	defer lookups.Close()
	all := cluster.First(discover.MaxTargets, slices.Concat(v.config.Targets, v.config.Offered))
	list := lookups.Begin(v.config.Resolver.Resolve, all, false)
	defer func() { v.unresolved = list.Problems() }()
	gatherer := v.prober.NewGatherer(ctx, list, gossip.Access{
		AllAtOnce: true, DialTime: dialTime, ReadTime: func(netip.AddrPort) time.Duration { return v.config.Timeout },
	})
	defer gatherer.Close()

	v.began, v.wantedSince, v.givenUp = time.Now(), map[netip.AddrPort]time.Time{}, map[route]bool{}
	// It must be in the agent's datacenter. Whether the agent's name is taken there is for a check of its own.
	observer := &cluster.Self{Member: cluster.Member{Datacenter: v.self.Datacenter}}
	observer.LAN.Advertise = v.own.Bind
	for {
		if list.Update(cmp.Or(v.config.Port, v.own.Bind.Port()), false) {
			v.routes = append(v.targetRoutes(list), stored...)
		}
		wanted, later := v.wanted(gatherer.Connected())
		if cluster.Expired(ctx) || len(wanted) == 0 && !v.awaitsLookups(ctx, list) {
			return
		}
		for _, look := range gatherer.Next(ctx, wanted, pollTime) {
			v.pools.Add(wording.Screen(look, observer, cluster.LAN))
		}
		// The servers are asked while the silent addresses use up their time.
		if beingRead := len(gatherer.Connected()); len(later) == 0 && (beingRead == 0 || time.Since(v.began) > headStart) {
			v.askServers(ctx, beingRead)
		}
	}
}

// wanted gives the addresses to look at now, the targets first, and those that wait for the first looks.
func (v *vetting) wanted(connected map[netip.AddrPort]bool) (now, later []netip.AddrPort) {
	var targetCount, snapshotCount int
	for _, r := range v.routes {
		isFirst := r.isTarget() && targetCount < firstTargets || !r.isTarget() && snapshotCount < firstOfSnapshot
		if r.isTarget() {
			targetCount++
		} else {
			snapshotCount++
		}
		switch {
		case !v.isWorthWaitingFor(r, connected[r.addr]):
		case isFirst:
			now = append(now, r.addr)
		case v.poolOf(r) == nil:
			later = append(later, r.addr)
		}
	}
	// Gossip shows a dead member as alive for a while, so only its own answer proves that a name is taken.
	for _, m := range cluster.First(firstTargets, append(v.rivals(v.pools.List), v.serversWithUnlistedPeers()...)) {
		visit := route{addr: m.Addr, source: inSnapshot, name: m.Name}
		if !v.isOwn(m.Addr) && v.isWorthWaitingFor(visit, connected[m.Addr]) {
			now = append(now, m.Addr)
		}
	}
	if len(now) == 0 || time.Since(v.began) >= headStart {
		now, later = append(now, later...), nil
	}
	for _, addr := range now {
		if v.wantedSince[addr].IsZero() {
			v.wantedSince[addr] = time.Now()
		}
	}
	return now, later
}

// serversWithUnlistedPeers are ahead of the member lists that were read. Their own may show who those peers are.
func (v *vetting) serversWithUnlistedPeers() (servers []cluster.Member) {
	for _, p := range v.pools.List {
		isUnlisted := func(peer netip.AddrPort) bool { return cluster.ServerAt(p.Members, peer) == nil }
		for _, answer := range p.Answers {
			if v.hasLog() && slices.ContainsFunc(answer.Raft.Peers, isUnlisted) {
				servers = append(servers, answer.Server)
			}
		}
	}
	return servers
}

// isWorthWaitingFor reports whether a route has yet to be read. One that Consul dials, that
// accepts the connection, and that no pool lists, is waited for until the time is up.
func (v *vetting) isWorthWaitingFor(r route, connected bool) bool {
	_, looked := v.pools.Looks[r.addr]
	since, wanted := v.wantedSince[r.addr]
	switch {
	case looked || v.givenUp[r]:
		return false
	case !wanted:
	case connected:
		v.givenUp[r] = time.Since(since) > dialTime && (!v.reachesConsul(r.source) || v.isListed(r))
	case !v.reachesConsul(r.source):
		v.givenUp[r] = time.Since(since) > headStart
	}
	return !v.givenUp[r]
}

// reachesConsul reports whether Consul may dial the addresses of a source. A watcher vets its own targets.
func (v *vetting) reachesConsul(s source) bool {
	return s != offered || !v.starting || v.prober.RPC.AutoTLS || v.config.Rewrites
}

// isListed reports whether a pool that was read has a member at a route, in any state.
func (s *start) isListed(r route) bool {
	return slices.ContainsFunc(s.pools.List, func(p *observe.Pool) bool {
		return p.MemberAt(r.addr) != nil || r.name != "" && p.Named(r.name) != nil
	})
}

// awaitsLookups leaves a third of the time for the addresses that a slow look-up gives.
func (v *vetting) awaitsLookups(ctx context.Context, list *targets.List) bool {
	deadline, _ := ctx.Deadline()
	return slices.ContainsFunc(list.Answers, func(a targets.Answer) bool {
		patience := dialTime
		if v.reachesConsul(v.sourceOf(a.Target)) {
			patience = deadline.Sub(v.began) * 2 / 3
		}
		return a.Resolving && time.Since(v.began) < patience
	})
}

func (v *vetting) sourceOf(target discover.Target) source {
	if slices.Contains(v.config.Targets, target) {
		return retryJoin
	}
	return offered
}

func (v *vetting) targetRoutes(list *targets.List) (routes []route) {
	for _, answer := range list.Answers {
		from := v.sourceOf(answer.Target)
		for _, endpoint := range answer.Endpoints {
			routes = append(routes, route{addr: list.AddrPort(endpoint), source: from})
		}
	}
	// An address that is both offered and in retry_join is one that Consul dials.
	slices.SortFunc(routes, func(a, b route) int {
		return cmp.Or(a.addr.Compare(b.addr), cmp.Compare(b.source, a.source))
	})
	routes = slices.CompactFunc(routes, func(a, b route) bool { return a.addr == b.addr })
	return slices.DeleteFunc(routes, func(r route) bool { return v.isOwn(r.addr) })
}

// storedRoutes are those in the written file and in the snapshot.
func (v *vetting) storedRoutes(ctx context.Context) (routes []route) {
	for _, addr := range v.config.Profile.Written {
		routes = append(routes, route{addr: addr, source: written})
	}
	if v.config.Profile.Dev {
		return routes
	}
	members, err := v.prober.Network.ReadSnapshot(ctx, v.config.Profile.DataDir, v.self.Name,
		v.config.Profile.RejoinAfterLeave)
	if err != nil {
		v.snapshotUnread = err.Error()
	}
	// From a place of its own, so that a fleet which boots at once does not read the same few members.
	first := int(crc32.ChecksumIEEE([]byte(v.self.Name)) >> 8)
	for i := range members {
		member := members[(first+i)%len(members)]
		routes = append(routes, route{addr: member.Addr, source: inSnapshot, name: member.Name})
	}
	return slices.DeleteFunc(routes, func(r route) bool { return v.isOwn(r.addr) })
}

func (v *vetting) readRaft(ctx context.Context) {
	if !v.self.IsServer() || v.config.Profile.Dev { // which starts with no log
		return
	}
	var err error
	v.raft, err = v.prober.Network.ReadRaftLog(ctx, v.config.Profile.DataDir)
	switch {
	case err == nil:
	case v.running != nil:
		v.raft = cluster.RaftOf(v.running.RaftPeers) // its store is locked until it stops
	case errors.Is(err, datadir.ErrInUse):
		v.raftUnread = "it is running, and holds the lock of its Raft store"
	default:
		v.raftUnread = "its raft directory could not be read: " + err.Error()
	}
}

// askServers asks those whose answers are still needed. A client with one pool before it has nothing to compare,
// unless an address that is still being read proves a second: the first must be asked while its list is fresh.
func (v *vetting) askServers(ctx context.Context, beingRead int) {
	if len(v.pools.List)+beingRead < 2 && !v.self.IsServer() {
		return
	}
	briefly, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	for unasked := v.unasked(); len(unasked) > 0 && ctx.Err() == nil; unasked = v.unasked() {
		v.pools.AddAnswers(observe.AskPromptly(briefly, unasked, v.ask))
	}
}

func (v *vetting) unasked() (servers []cluster.Member) {
	for _, p := range v.pools.List {
		servers = append(servers, cluster.AliveServers(judge.Unasked(p.View()))...)
	}
	return servers
}

// askSlowServers gives the rest of the time to those that accepted the connection and did not answer.
// It reports whether there were any.
func (v *vetting) askSlowServers(ctx context.Context) bool {
	var slow []cluster.Member
	for _, p := range v.pools.List {
		for _, answer := range p.Answers {
			if answer.Stalled {
				slow = append(slow, answer.Server)
			}
		}
	}
	v.pools.Ask(ctx, slow, v.ask)
	return len(slow) > 0
}

func (v *vetting) ask(ctx context.Context, server cluster.Member) cluster.ServerAnswer {
	return v.prober.Network.AskServer(ctx, cluster.ServerQuery{
		Server: server, From: v.prober.From, Access: v.prober.RPC, WantIDs: v.hasLog(),
	})
}
