package checks

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"syscall"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

// recoverySearch looks for every server that may still hold a lost quorum's log.
type recoverySearch struct {
	prober *observe.Prober
	self   *cluster.Self // zero without an agent
	// pools are the member lists that the findings came from.
	pools [][]cluster.Member
	gone  []string

	targets    []netip.AddrPort
	unresolved []targets.Problem
	looks      map[netip.AddrPort]cluster.Look // those that were made already
}

func (s *survey) adviseRecovery(ctx context.Context, findings []report.Finding) {
	search := recoverySearch{
		prober: &s.prober, self: &s.self, targets: s.addrs, unresolved: s.unresolved, looks: s.pools.Looks,
	}
	for _, pool := range s.pools.List {
		search.pools = append(search.pools, pool.Members)
	}
	search.advise(ctx, findings)
}

func (e *examination) adviseRecovery(ctx context.Context, findings []report.Finding) {
	t := e.targets()
	search := recoverySearch{
		prober: &e.prober, self: &e.self, pools: [][]cluster.Member{e.probed().cluster.Members}, gone: e.Gone,
		targets: t.addrs, unresolved: t.unresolved, looks: t.pools.Looks,
	}
	hasRetryJoin := len(e.gossip().RetryJoin) > 0
	if hasRetryJoin && !t.given {
		search.unresolved = []targets.Problem{{Subject: "in retry_join", Detail: t.whyNot}}
	}
	search.advise(ctx, findings)
}

// advise gives each quorum_lost finding its way back.
func (s *recoverySearch) advise(ctx context.Context, findings []report.Finding) {
	for i := range findings {
		if f := &findings[i]; f.Code == CodeQuorumLost {
			s.gather(ctx, f.Subject).Advise(f)
		}
	}
}

func (s *recoverySearch) gather(ctx context.Context, datacenter string) *recovery {
	serversIn := func(members []cluster.Member) []cluster.Member {
		return cluster.MembersWhere(members, func(m *cluster.Member) bool {
			return m.IsServer() && m.Datacenter == datacenter
		})
	}
	var home, seen []cluster.Member
	for _, members := range s.pools {
		if len(cluster.AliveServers(home)) == 0 {
			home = serversIn(members)
		}
		seen = append(seen, members...)
	}

	r := &recovery{Gone: s.gone}
	cluster.Together(
		func() { r.Alive, r.Missing = s.readPool(ctx, home) },
		func() {
			var looks, others []cluster.Look
			cluster.Together(
				func() { looks = s.lookAtTargets(ctx, cluster.AliveServers(home)) },
				func() { others = s.lookAtMembers(ctx, seen) },
			)
			for _, look := range slices.Concat(looks, others) {
				seen = append(seen, look.Members...)
			}
			r.Unread = s.unread(looks)
			r.Keyless = slices.ContainsFunc(others, func(l cluster.Look) bool { return l.Outcome == cluster.LookOtherKey })
			r.Elsewhere = cluster.Each(ctx, outside(home, cluster.AliveServers(serversIn(seen))), s.readLog)
		},
	)
	r.OutOfTime = cluster.Expired(ctx)
	return r
}

func (s *recoverySearch) readPool(ctx context.Context, pool []cluster.Member) (alive, missing []logReading) {
	alive = cluster.Each(ctx, cluster.AliveServers(pool), s.readLog)
	var own []cluster.RaftPeer
	for i := range alive {
		if reading := &alive[i]; reading.Server.ID == s.self.ID {
			own = s.self.RaftPeers
			reading.PeerIDs = append(reading.PeerIDs, cluster.RaftOf(own).PeerIDs...)
		}
	}
	return alive, cluster.Each(ctx, unaccounted(alive, pool, own), s.readLog)
}

// lookAtTargets leaves out the alive servers, which answer for themselves on their RPC port.
func (s *recoverySearch) lookAtTargets(ctx context.Context, alive []cluster.Member) (looks []cluster.Look) {
	others := cluster.Where(s.targets, func(addr netip.AddrPort) bool {
		return !slices.ContainsFunc(alive, func(server cluster.Member) bool { return server.Addr == addr })
	})
	const atOnce = 128
	for some := range slices.Chunk(others, atOnce) {
		looks = append(looks, cluster.Each(ctx, some, func(ctx context.Context, addr netip.AddrPort) cluster.Look {
			if look, made := s.looks[addr]; made && look.Outcome != cluster.LookKeyless {
				return look
			}
			return s.look(ctx, addr)
		})...)
	}
	return looks
}

// lookAtMembers reads a few lists. A member that has just started may have a
// server at its new address, while the others still reserve that name for the old one.
func (s *recoverySearch) lookAtMembers(ctx context.Context, members []cluster.Member) []cluster.Look {
	const few = 16
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	alive := cluster.First(few, cluster.MembersWhere(members, (*cluster.Member).Alive))
	return cluster.Each(ctx, alive, func(ctx context.Context, m cluster.Member) cluster.Look {
		return s.look(ctx, m.Addr)
	})
}

// look tries even without a gossip key. An agent that waits for a leader may not say whether its pool
// needs one, and the error that this can put in a member's log is a small price during an outage.
func (s *recoverySearch) look(ctx context.Context, addr netip.AddrPort) cluster.Look {
	prober := *s.prober
	prober.Keyless = ""
	return prober.Look(ctx, addr)
}

func (s *recoverySearch) unread(looks []cluster.Look) (unread []unreadTarget) {
	for _, target := range s.unresolved {
		unread = append(unread, unreadTarget{Name: target.Subject, Contact: contactSilent, Cause: target.Detail})
	}
	for _, look := range looks {
		target := unreadTarget{Name: look.Addr.String(), IP: look.Addr.Addr(), Contact: contactUnreadable}
		switch {
		case look.Outcome == cluster.LookRead && isAMembersOwn(look):
			continue
		case look.Outcome == cluster.LookRead:
			target.Contact, target.Cause = contactSilent, "it may be a load balancer, with other servers behind it"
		case look.Outcome == cluster.LookOtherKey:
			target.Cause = "no gossip key for it was found"
		case look.Failure.Reason == report.CodeConnectionRefused:
			continue
		case look.Outcome == cluster.LookUnreached, look.Outcome == cluster.LookStalled:
			target.Contact, target.Cause = contactSilent, look.Failure.Message
		default:
			target.Cause = look.Failure.Message
		}
		unread = append(unread, target)
	}
	return unread
}

func isAMembersOwn(look cluster.Look) bool {
	return slices.ContainsFunc(look.Members, func(m cluster.Member) bool { return m.Addr == look.Addr })
}

// outside lists, once each, the servers that are not alive in a pool.
func outside(pool, servers []cluster.Member) []cluster.Member {
	byAddr := map[netip.AddrPort]cluster.Member{}
	for _, server := range servers {
		byAddr[server.Addr] = server
	}
	for _, server := range cluster.AliveServers(pool) {
		delete(byAddr, server.Addr)
	}
	return slices.SortedFunc(maps.Values(byAddr), func(a, b cluster.Member) int { return a.Addr.Compare(b.Addr) })
}

func (s *recoverySearch) readLog(ctx context.Context, server cluster.Member) logReading {
	reading := logReading{Server: server, Contact: contactUnreadable, Cause: s.prober.WhyNotAsk(server)}
	if reading.Cause != "" {
		return reading
	}
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	var err error
	reading.Progress, err = s.prober.Progress(ctx, server)
	if err == nil {
		reading.Contact = contactAnswered
		return reading
	}
	reading.Cause = cluster.RootCause(err).Error()
	switch {
	case cluster.Expired(ctx):
		reading.Contact, reading.Cause = contactSilent, cluster.NoAnswerInTime
	case errors.Is(err, syscall.ECONNREFUSED):
		reading.Contact = contactRefused
	case errors.Is(err, serverrpc.ErrDial):
		reading.Contact = contactSilent
	}
	return reading
}
