package checks

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// maxSurveyTargets bounds the work, since each look has its target encode the whole pool.
	maxSurveyTargets = 256
	// slowLookup is how long a survey that has read a pool waits for its other targets.
	slowLookup = 5 * time.Second
	// slowRead is the second chance of a look, while the size of the pool is not known.
	slowRead = 8 * time.Second
	// readTimePerMember gives a read in a pool of 50,000 twenty seconds, as large ones take turns.
	readTimePerMember = 400 * time.Microsecond
)

// crawl says where a survey looks next: at each target, and at each server that those lists have.
type crawl struct {
	*survey
	list      *targets.List
	gatherer  *observe.Gatherer
	met       map[netip.AddrPort]bool
	wanted    []netip.AddrPort
	readTime  time.Duration // where that is longer than the usual
	outOfTime bool
}

func (s *survey) readPools(ctx context.Context) *report.Error {
	port, failure := s.start(ctx)
	if failure != nil {
		return failure
	}
	lookups := targets.NewLookups(ctx)
	defer lookups.Close()
	c := &crawl{survey: s, list: lookups.Begin(s.Resolver.Resolve, s.Targets, false), met: map[netip.AddrPort]bool{}}
	own := s.self.In(s.Pool)
	c.gatherer = s.prober.NewGatherer(ctx, c.list, gossip.Access{
		Pool: s.Pool, Encrypted: own.Encrypted, SendsClear: own.SendsClear,
		ReadTime: func(netip.AddrPort) time.Duration { return c.readTime },
	})
	defer c.gatherer.Close()

	if failure := c.readTargets(ctx, port); failure != nil {
		return failure
	}
	s.askServers(ctx)
	c.readMissingPeers(ctx)
	s.askServers(ctx)
	addOwnPeerIDs(&s.pools, &s.self)
	s.pools.Sort()
	return nil
}

func (s *survey) askServers(ctx context.Context) {
	unasked := s.pools.Unasked()
	s.pace.count(0, len(unasked))
	s.pools.Ask(ctx, unasked, func(ctx context.Context, server cluster.Member) cluster.ServerAnswer {
		defer s.pace.count(1, 0)
		return s.prober.Ask(ctx, server)
	})
}

func (c *crawl) want(addr netip.AddrPort) {
	if !c.met[addr] {
		c.met[addr], c.wanted = true, append(c.wanted, addr)
		c.pace.count(0, 1)
	}
}

func (c *crawl) readTargets(ctx context.Context, port uint16) *report.Error {
	began := time.Now()
	for {
		changed := c.list.Update(port, false)
		if changed {
			if failure := c.takeTargets(); failure != nil {
				return failure
			}
		}
		resolved := c.list.Resolving == 0 || len(c.pools.List) > 0 && time.Since(began) > slowLookup
		if resolved {
			c.retryStalled()
		}
		if cluster.Expired(ctx) || resolved && len(c.wanted) == 0 {
			break
		}
		c.takeLooks(ctx)
	}

	c.unresolved = cluster.Where(c.list.Problems(), func(p targets.Problem) bool {
		return p.Reason == report.CodeUnresolved
	})
	anyDropped := slices.ContainsFunc(c.list.Answers, func(a targets.Answer) bool { return len(a.Dropped) > 0 })
	c.warnings = c.list.Warnings(anyDropped, true)
	if len(c.addrs) > 0 {
		return nil
	}
	failure := c.list.Unresolved()
	if len(c.unresolved) > 0 {
		failure.Message += ": " + c.unresolved[0].Detail
	}
	return failure
}

func (c *crawl) takeTargets() *report.Error {
	if failure := c.list.Check(false); failure != nil {
		return failure
	}
	if n := len(c.list.Addresses); n > maxSurveyTargets {
		return report.Fail(report.CodeUsage,
			"the targets give %d addresses, and a survey starts from %d at most", n, maxSurveyTargets).
			WithHint("name only the servers: a pool lists the rest, and the Reach option pings them all")
	}
	c.addrs = nil
	for _, address := range c.list.Addresses {
		c.addrs = append(c.addrs, address.AddrPort)
		c.want(address.AddrPort)
	}
	return nil
}

// readMissingPeers looks for the other side of a partition, whose addresses
// gossip forgets within a minute and Raft does not.
func (c *crawl) readMissingPeers(ctx context.Context) {
	if c.Pool == cluster.WAN {
		return // Raft has no WAN addresses
	}
	for _, pool := range c.pools.List {
		peers, _ := c.raftPeers(pool, "")
		servers := cluster.MembersWhere(pool.Members, (*cluster.Member).IsServer)
		for _, peer := range peers {
			if len(servers) > 0 && cluster.ServerAt(servers, peer) == nil {
				c.want(netip.AddrPortFrom(peer.Addr(), servers[0].Addr.Port()))
			}
		}
	}
	for !cluster.Expired(ctx) && len(c.wanted) > 0 {
		c.takeLooks(ctx)
		c.retryStalled()
	}
}

// takeLooks takes in the looks that end, and wants one at each server that they list.
func (c *crawl) takeLooks(ctx context.Context) {
	for _, look := range c.gatherer.Next(ctx, c.wanted, time.Second) {
		c.wanted = slices.DeleteFunc(c.wanted, func(addr netip.AddrPort) bool { return addr == look.Addr })
		// A read gives up a little before its deadline, and that proves nothing if the deadline was the survey's.
		if deadline, has := ctx.Deadline(); has && look.Outcome == cluster.LookStalled && time.Until(deadline) < time.Second {
			c.outOfTime = true
			continue
		}
		c.readTime = max(c.readTime, time.Duration(len(look.Members))*readTimePerMember)
		c.pools.Add(wording.Screen(look, &c.observer, c.Pool))
		c.pace.count(1, 0)
		for _, server := range cluster.MembersWhere(c.pools.Looks[look.Addr].Members, (*cluster.Member).IsServer) {
			// One that is listed as failed may be well, beyond a partition.
			c.want(server.Addr)
		}
	}
}

// retryStalled gives the looks that stalled the time that the pool needs, once no other is left.
func (c *crawl) retryStalled() {
	if len(c.wanted) > 0 || c.outOfTime {
		return
	}
	if len(c.pools.List) == 0 && len(c.pools.Looks) > 0 {
		c.readTime = slowRead
	}
	for addr, look := range c.pools.Looks {
		if look.Outcome == cluster.LookStalled && look.Limit < c.readTime {
			c.met[addr] = false
			c.want(addr)
		}
	}
}
