package rule

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// Step 5, for the addresses outside the agent's pool.

const (
	// silenceBeforeBlindJoin is how long this process's dials may veto a join.
	silenceBeforeBlindJoin = 15 * time.Second
	// poolsCompared is how many looks a new agent makes, where they show it no second cluster.
	poolsCompared = 4
	// How long after the first pool a new agent waits for the other addresses: for
	// those that have answered a dial; for those, if they could outvote it; and
	// for those that have not answered, if they could.
	comparisonTime = 200 * time.Millisecond
	voteTime       = time.Second
	dialGrace      = 50 * time.Millisecond
	// newServersHeadStart is for the servers that go first to get the cluster's log.
	newServersHeadStart = 2 * time.Second
)

// lookOrJoin reports false when nothing is left to look at or to join.
func (p planner) lookOrJoin(judged []Judgement, t Counts) (Decision, bool) {
	if p.Unsure() && p.hasMatch(t) && p.meetsRequirement(t) {
		return Decision{}, false // no other cluster is joinable, so no look could change the verdict
	}
	unseen := p.unseen(judged)
	looking := Decision{Step: Observe, Look: unseen, LookAll: p.waitsForEveryLook()}
	best := p.bestCandidate(judged)
	if best < 0 {
		return looking, len(unseen) > 0 && !p.OutOfTime
	}
	target, seen := p.Addresses[best].AddrPort, p.Seen[p.Addresses[best].AddrPort]
	join := Decision{Step: Join, Target: target, Rival: p.choice.rival}
	// The cluster that new servers must not overlook has been found, so silent addresses no longer hold them up.
	if looking.LookAll && seen.showsACluster() {
		looking.Patience = max(dialGrace-p.SinceFirstPool, 0)
		if looking.Patience == 0 {
			unseen = cluster.Where(unseen, func(addr netip.AddrPort) bool { return p.Connected[addr] })
		}
	}

	switch {
	case p.OutOfTime:
		return join, judged[best].ownCluster() || !slices.ContainsFunc(judged, Judgement.needsEvidence)
	case len(unseen) > 0 && (looking.LookAll || !seen.Readable() && seen.Outcome != cluster.LookKeyless):
		return looking, true // a pool that can be read is the better way in
	case len(unseen) == 1 && p.hasJoined(unseen[0]):
		return looking, true // what came of that join decides the next
	case len(unseen) > 0 && p.HasLeader() && !p.Isolated():
		return looking, true // one of them may be an alias, and then no join is needed
	case p.Resolving > 0 && looking.LookAll && len(seen.Servers) < p.Self.Expect:
		return looking, true // the slow target may be the cluster that already exists
	}
	if !judged[best].ownCluster() {
		if others, patience := p.othersToCompare(unseen); patience > 0 && !looking.LookAll {
			return Decision{Step: Observe, Look: others, Patience: patience}, true
		}
		// Any of them may prove the better choice.
		if i := slices.IndexFunc(judged, Judgement.needsEvidence); i >= 0 {
			return gathering(judged[i]), true
		}
	}
	if rest := p.LookedAt[target] + newServersHeadStart - p.Waited; rest > 0 && !p.Renewed[target] && p.followsNewServers(seen) {
		return Decision{Step: Observe, Patience: rest}, true
	}
	return join, true
}

// followsNewServers reports whether the agent would make up the number of new
// servers entering a cluster at once. Consul takes in a pool member by member,
// so the last of them can count the others first, and found a Raft with them.
func (p planner) followsNewServers(chosen *Seen) bool {
	if !p.MayJoin || p.Pool == cluster.WAN || p.Self.Expect < 2 || len(p.Raft.Peers) > 0 || !chosen.showsACluster() {
		return false
	}
	ahead := map[string]bool{}
	for _, s := range p.Seen {
		for _, server := range s.Servers {
			if s.IsNew() && server.Name < p.Self.Name {
				ahead[server.Name] = true
			}
		}
	}
	return len(ahead)+1 >= p.Self.Expect
}

func gathering(j Judgement) Decision {
	if len(j.ask) > 0 {
		return Decision{Step: AskServers, Ask: j.ask}
	}
	return Decision{Step: Observe, Look: j.look, LookAll: true}
}

// waitsForEveryLook reports whether a join could bring new servers together,
// which would found a second cluster beside one that answers later.
func (p planner) waitsForEveryLook() bool {
	if p.Pool == cluster.WAN || len(p.Raft.Peers) > 0 {
		return false
	}
	return p.Self.IsServer() || len(p.Members.Servers) > 0
}

func (f *Facts) hasJoined(addr netip.AddrPort) bool {
	result, tried := f.Joins[addr]
	return tried && result.Failure == nil
}

func (p planner) unseen(judged []Judgement) []netip.AddrPort {
	var unseen []netip.AddrPort
	for i, a := range p.Addresses {
		if !judged[i].Outside() || p.Seen[a.AddrPort] != nil {
			continue
		}
		if p.hasJoined(a.AddrPort) {
			return []netip.AddrPort{a.AddrPort} // just joined: if it is an alias now, the rest can be spared
		}
		unseen = append(unseen, a.AddrPort)
	}
	return unseen
}

// bestCandidate picks among the addresses that are joinable or may prove so: the
// agent's own cluster, else the judge's choice, else the pool with the most alive
// servers. Among pools that can't be read, two runs at once pick the same.
func (p planner) bestCandidate(judged []Judgement) int {
	best, bestWorth := -1, []int(nil)
	for i, j := range judged {
		if j.State != report.StateJoinable && !j.needsEvidence() {
			continue
		}
		addr := p.Addresses[i].AddrPort
		worth := []int{0, j.rank, len(p.Seen[addr].Servers), p.Seen[addr].Alive, int(p.spread(addr.String()) >> 1)}
		if j.ownCluster() {
			worth[0] = 1
		}
		if slices.Compare(worth, bestWorth) > 0 {
			best, bestWorth = i, worth
		}
	}
	return best
}

// othersToCompare gives the addresses that no pool has accounted for, and how much longer they are waited for.
func (p planner) othersToCompare(unseen []netip.AddrPort) (others []netip.AddrPort, patience time.Duration) {
	read := len(slices.DeleteFunc(slices.Collect(maps.Values(p.Seen)), func(s *Seen) bool { return !s.Readable() }))
	if p.Pool == cluster.WAN || p.HasLeader() || read >= poolsCompared && !p.choice.rival.IsValid() {
		return nil, 0
	}
	others = slices.DeleteFunc(slices.Clone(unseen), func(addr netip.AddrPort) bool { return p.listedAt[addr].IsValid() })
	answered := slices.ContainsFunc(others, func(addr netip.AddrPort) bool { return p.Connected[addr] })
	switch couldWin := len(others) > 0 && len(others) >= p.choice.lead; {
	case couldWin && answered:
		patience = voteTime
	case answered, p.Resolving > 0:
		patience = comparisonTime
	case couldWin:
		patience = dialGrace
	}
	return others, patience - p.SinceFirstPool
}

// blindJoin has a new agent try an address that was silent to every dial: the
// agent may have routes that this process lacks.
func (p planner) blindJoin(judged []Judgement) (Decision, bool) {
	if !p.MayJoin || p.Silence < silenceBeforeBlindJoin || len(p.Joins) > 0 || p.OutOfTime {
		return Decision{}, false
	}
	if p.Pool == cluster.LAN {
		own := p.ownView(nil)
		admission, ask := p.admit(own, cluster.ViewOfLook(cluster.Look{Outcome: cluster.LookUnreached}, nil))
		if p.isAboutToShow(own) || admission != judge.Harmless {
			return Decision{Step: AskServers, Ask: ask}, len(ask) > 0 && !p.Unsure()
		}
	}
	for i, a := range p.Addresses {
		silent := judged[i].State == report.StateUnreachable && judged[i].Reason != report.CodeConnectionRefused
		if silent && !a.Stale && !p.onOtherPoolsPort(a) && !p.Memory.listedBeside[a.AddrPort] {
			return Decision{Step: Join, Target: a.AddrPort}, true
		}
	}
	return Decision{}, false
}
