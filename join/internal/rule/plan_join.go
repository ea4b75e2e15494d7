package rule

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 5, for the addresses outside the agent's pool.

const (
	// silenceBeforeBlindJoin is how long this process's dials may veto a join.
	silenceBeforeBlindJoin = 15 * time.Second
	// A new agent compares up to this many pools, if they answer within this long of the first.
	poolsCompared  = 4
	comparisonTime = 200 * time.Millisecond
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
	join := Decision{Step: Join, Target: target, Rival: p.rivalOf(seen, judged)}

	switch {
	case p.OutOfTime:
		return join, !judged[best].needsEvidence()
	case len(unseen) > 0 && (looking.LookAll || !seen.Readable() && seen.Outcome != cluster.LookKeyless):
		return looking, true // a pool that can be read is the better way in
	case len(unseen) > 0 && p.HasLeader():
		return looking, true // one of them may be an alias, and then no join is needed
	case p.Resolving > 0 && looking.LookAll && len(seen.Servers) < p.Self.Expect:
		return looking, true // the slow target may be the cluster that already exists
	}
	if others, worthIt := p.othersToCompare(seen, unseen); worthIt && !looking.LookAll && !judged[best].ownCluster {
		return Decision{Step: Observe, Look: others, Patience: comparisonTime - p.SinceFirstPool}, true
	}
	if judged[best].needsEvidence() {
		return gathering(judged[best]), true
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
	if !p.MayJoin || p.Pool == cluster.WAN || p.Self.Expect < 2 || len(p.Raft.Peers) > 0 || chosen.IsNew() || len(chosen.Servers) == 0 {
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

func (p planner) unseen(judged []Judgement) []netip.AddrPort {
	var unseen []netip.AddrPort
	for i, a := range p.Addresses {
		if !judged[i].Outside() || p.Seen[a.AddrPort] != nil {
			continue
		}
		if result, tried := p.Joins[a.AddrPort]; tried && result.Failure == nil {
			return []netip.AddrPort{a.AddrPort} // just joined: if it is an alias now, the rest can be spared
		}
		unseen = append(unseen, a.AddrPort)
	}
	return unseen
}

// bestCandidate picks among the addresses that are joinable or may prove so:
// the agent's own cluster, else the pool with the most alive servers.
func (p planner) bestCandidate(judged []Judgement) int {
	best := -1
	for i, j := range judged {
		switch {
		case j.State != cluster.StateJoinable && !j.needsEvidence():
		case best < 0, j.ownCluster && !judged[best].ownCluster:
			best = i
		case j.ownCluster == judged[best].ownCluster && p.Seen[p.Addresses[i].AddrPort].outranks(p.Seen[p.Addresses[best].AddrPort]):
			best = i
		}
	}
	return best
}

// othersToCompare gives the addresses that have answered a dial, and are not
// known to lead to a pool that was read. A dead address is never waited for.
func (p planner) othersToCompare(first *Seen, unseen []netip.AddrPort) (others []netip.AddrPort, worthIt bool) {
	if p.Pool == cluster.WAN || !first.Readable() || p.SinceFirstPool >= comparisonTime {
		return nil, false
	}
	pools := slices.DeleteFunc(slices.Collect(maps.Values(p.Seen)), func(s *Seen) bool { return !s.Readable() })
	for _, addr := range unseen {
		if p.Connected[addr] && !slices.ContainsFunc(pools, func(s *Seen) bool { return s.hasServerAt(addr) }) {
			others = append(others, addr)
		}
	}
	return others, len(pools) < poolsCompared && (len(others) > 0 || p.Resolving > 0)
}

// rivalOf finds an address that leads to another cluster than the chosen one.
func (p planner) rivalOf(chosen *Seen, judged []Judgement) netip.AddrPort {
	for i, a := range p.Addresses {
		candidate := judged[i].State == cluster.StateJoinable || judged[i].needsEvidence()
		if candidate && p.Pool == cluster.LAN && p.Seen[a.AddrPort].isRivalOf(chosen) {
			return a.AddrPort
		}
	}
	return netip.AddrPort{}
}

// blindJoin has a side with nothing to lose try an address although no dial
// reached it: the agent may have routes that this process lacks.
func (p planner) blindJoin(judged []Judgement) (Decision, bool) {
	if !p.MayJoin || p.Silence < silenceBeforeBlindJoin || len(p.Joins) > 0 || p.OutOfTime {
		return Decision{}, false
	}
	if p.Pool == cluster.LAN {
		own := p.ownLog()
		if j, undecided := p.undecided(own); undecided {
			return gathering(j), j.needsEvidence()
		}
		if !own.nothingToLose() || own.log == logGone && p.formerServersHidden() {
			return Decision{}, false
		}
	}
	for i, a := range p.Addresses {
		if judged[i].State == cluster.StateUnreachable && !a.Stale && !p.onOtherPoolsPort(a) && !p.Memory.listedBeside[a.AddrPort] {
			return Decision{Step: Join, Target: a.AddrPort}, true
		}
	}
	return Decision{}, false
}
