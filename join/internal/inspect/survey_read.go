package inspect

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/internal/wire/gossip"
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

// poolReader reads the pool at each target, and at each server that those lists have.
type poolReader struct {
	*gatherer
	survey    *surveyor
	readTime  time.Duration // where that is longer than the usual
	outOfTime bool
}

func (s *surveyor) newPoolReader(ctx context.Context) *poolReader {
	r := &poolReader{gatherer: newGatherer(ctx, &s.prober, &s.facts, &s.config.Config), survey: s}
	r.pace = s.pace
	own := s.agent.In(s.config.Pool)
	r.startLooking(ctx, gossip.Access{
		Encrypted: own.Encrypted, SendsClear: own.SendsClear,
		ReadTime: func(netip.AddrPort) time.Duration { return r.readTime },
	})
	return r
}

func (r *poolReader) readTargets(ctx context.Context, port uint16) *report.Error {
	for began := time.Now(); ; r.takeLooks(ctx) {
		if r.list.Update(port, false) {
			if err := r.takeTargets(); err != nil {
				return err
			}
		}
		resolved := r.list.Resolving == 0 || len(r.facts.Pools) > 0 && time.Since(began) > slowLookup
		if cluster.Expired(ctx) || resolved && r.finished() {
			break
		}
	}

	r.facts.Unresolved = r.unresolved()
	anyDropped := slices.ContainsFunc(r.list.Answers, func(a targets.Answer) bool { return len(a.Dropped) > 0 })
	r.survey.warnings = r.list.Warnings(anyDropped, true)
	if len(r.facts.Targets) > 0 {
		return nil
	}
	failure := r.list.Unresolved()
	if len(r.facts.Unresolved) > 0 {
		failure.Message += ": " + r.facts.Unresolved[0].Detail
	}
	return failure
}

func (r *poolReader) takeTargets() *report.Error {
	if err := r.list.Check(false); err != nil {
		return err
	}
	if n := len(r.list.Addresses); n > maxSurveyTargets {
		return report.Fail(report.CodeUsage,
			"the targets give %d addresses, and a survey starts from %d at most", n, maxSurveyTargets).
			WithHint("name only the servers: a pool lists the rest, and --reach pings them all")
	}
	r.facts.Targets = nil
	for _, address := range r.list.Addresses {
		r.facts.Targets = append(r.facts.Targets, address.AddrPort)
		r.want(address.AddrPort)
	}
	return nil
}

// readMissingPeers looks for the other side of a partition, whose addresses
// gossip forgets within a minute and Raft does not. It reports whether it looked.
func (r *poolReader) readMissingPeers(ctx context.Context) bool {
	if r.facts.Kind == cluster.WAN {
		return false // Raft has no WAN addresses
	}
	for _, pool := range r.facts.Pools {
		peers, _ := pool.Peers(cluster.LAN, "")
		servers := cluster.MembersWhere(pool.Members, (*cluster.Member).IsServer)
		for _, peer := range peers {
			if len(servers) > 0 && cluster.ServerAt(servers, peer) == nil {
				r.want(netip.AddrPortFrom(peer.Addr(), servers[0].Addr.Port()))
			}
		}
	}
	looked := len(r.wanted) > 0
	for !cluster.Expired(ctx) && !r.finished() {
		r.takeLooks(ctx)
	}
	return looked
}

// takeLooks takes in the looks that end, and wants one at each server that they list.
func (r *poolReader) takeLooks(ctx context.Context) {
	for _, look := range r.await(ctx, time.Second) {
		// A read gives up a little before its deadline, and that proves nothing if the deadline was the survey's.
		if deadline, has := ctx.Deadline(); has && look.Outcome == cluster.LookStalled && time.Until(deadline) < time.Second {
			r.outOfTime = true
			continue
		}
		r.readTime = max(r.readTime, time.Duration(len(look.Members))*readTimePerMember)
		r.facts.Add(look)
		r.pace.count(1, 0)
		for _, server := range cluster.MembersWhere(r.facts.Looks[look.Addr].Members, (*cluster.Member).IsServer) {
			// One that is listed as failed may be well, beyond a partition.
			r.want(server.Addr)
		}
	}
}

// finished reports whether no look is left, once those that stalled have had the time that the pool needs.
func (r *poolReader) finished() bool {
	if len(r.wanted) > 0 || r.outOfTime {
		return len(r.wanted) == 0
	}
	if len(r.facts.Pools) == 0 && len(r.facts.Looks) > 0 {
		r.readTime = slowRead
	}
	for addr, look := range r.facts.Looks {
		if look.Outcome == cluster.LookStalled && look.Limit < r.readTime {
			r.met[addr] = false
			r.want(addr)
		}
	}
	return len(r.wanted) == 0
}
