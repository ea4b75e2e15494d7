package judge

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/policy"
)

// Admission is the answer to whether an agent may enter a pool.
type Admission int

// The answers. All but the first three are refusals.
const (
	OwnCluster  Admission = iota + 1
	Harmless              // the agent is free, or the pool is clients that have never had a leader
	Replacement           // for an agent that is cut off, unless its failed servers are only paused
	AnotherCluster
	JoinsFromItsSide // the agent's side holds a log and the pool holds none, so the pool must make the join
	NoReplacement    // the agent is cut off, and nothing shows that the pool has replaced its servers
	OwnLogUnknown    // the servers on the agent's side could not all be asked
	TheirLogUnknown  // the agent's side holds a log, and it can't be told whose the pool's is
)

// Permits reports whether a join may be made.
func (a Admission) Permits() bool { return a <= Replacement }

// Admit is the one decision on whether the agent self, whose side is own, may enter a pool.
// If it names servers to ask, their answers may change that. The first line that fits decides.
func Admit(self *cluster.Member, own, pool cluster.View, follow policy.Follow) (_ Admission, ask []cluster.Member) {
	if peers := latestPeers(self, own); len(peers) > 0 {
		return admitServer(self, peers, own, pool), Unasked(pool)
	}
	if !self.IsServer() {
		own = withoutTheDisplaced(own, pool)
	}
	relation, mine, theirs := Compare(own, pool), LogOf(own), LogOf(pool)
	haveOtherPeers := !shareMostPeers(own, pool) && !haveOneLeader(own, pool)
	switch {
	case relation == Same && mine == LogHeld && !theirs.NothingToLose() && mayBeAFormerCluster(pool, own):
		return TheirLogUnknown, append(Unasked(own), Unasked(pool)...)
	case relation == Same && (mine.NothingToLose() || hasAllServersIn(pool, own)):
		return OwnCluster, nil
	case relation == Same:
		return OwnCluster, append(Unasked(own), Unasked(pool)...)
	case mine == LogUnknown && len(Unasked(own)) > 0:
		return OwnLogUnknown, Unasked(own)
	case IsFree(own):
		return Harmless, nil
	case mine == LogGone && (follow == policy.FollowAny || theirs.NothingToLose() || showsItReplaces(self, own, pool)):
		return Replacement, nil
	case mine == LogGone:
		return NoReplacement, Unasked(pool)
	case mine == LogHeld && theirs.NothingToLose():
		return admitToPoolWithoutLog(pool), nil
	case theirs == LogNone:
		return Harmless, nil
	case relation >= Another, mine == LogHeld && theirs == LogHeld && haveOtherPeers:
		return AnotherCluster, Unasked(pool)
	case mine == LogUnknown:
		return OwnLogUnknown, Unasked(pool)
	}
	return TheirLogUnknown, Unasked(pool)
}

// mayBeAFormerCluster reports whether only member lists tie a pool to own's Raft: it runs none of own's
// peers, and its log does not have them all, as that of a server which was just removed would.
func mayBeAFormerCluster(pool, own cluster.View) bool {
	servers, peers := runningServers(pool), peerAddrs(own)
	runsAPeer := hasPeerAddressOf(own, pool) || shareANode(servers, raftServers(own))
	return len(servers) > 0 && !runsAPeer && shared(peers, peerAddrs(pool)) < len(peers)
}

// admitToPoolWithoutLog decides for a side that holds one.
func admitToPoolWithoutLog(pool cluster.View) Admission {
	if LogOf(pool) == LogNone && len(where(pool, (*cluster.Member).IsServer)) == 0 {
		return Harmless
	}
	return JoinsFromItsSide
}

// IsFree reports whether a side follows its targets, as retry_join would: it holds
// no log, and has no failed server that Consul still dials and that may return.
func IsFree(own cluster.View) bool {
	isFailedServer := func(m cluster.Member) bool { return m.IsServer() && m.Status == cluster.StatusFailed }
	isCutOff := own.HidesFailed || slices.ContainsFunc(own.Members, isFailedServer)
	return LogOf(own) == LogNone || LogOf(own) == LogGone && !isCutOff
}

// withoutTheDisplaced takes a server for dead, as gossip soon will, where the pool has another at its address.
func withoutTheDisplaced(own, pool cluster.View) cluster.View {
	dead := displaced(own, pool)
	if len(dead) == 0 {
		return own
	}
	own = withoutAnswersOfDisplaced(own, pool)
	own.Members = slices.Clone(own.Members)
	for i := range own.Members {
		if slices.Contains(dead, own.Members[i]) {
			own.Members[i].Status = cluster.StatusFailed
		}
	}
	return own
}

// showsItReplaces reports whether a pool is no living cluster of other clients.
func showsItReplaces(self *cluster.Member, own, pool cluster.View) bool {
	clients := where(pool, func(m *cluster.Member) bool { return !m.IsServer() && runs(m) })
	return !pool.Partial && (len(clients) == 0 || lists(pool, self) || knowsOneOf(own, clients))
}

// Knows reports whether a pool lists the agent, or runs a member that the agent lists.
// Names may be all that this rests on, so it never shows that two logs are one.
func Knows(self *cluster.Member, own, pool cluster.View) bool {
	return lists(pool, self) || knowsOneOf(own, where(pool, runs))
}

// lists does not count an agent that has left: it moved on by its own choice.
func lists(pool cluster.View, self *cluster.Member) bool {
	return slices.ContainsFunc(pool.Members, func(m cluster.Member) bool {
		return m.Status != cluster.StatusLeft && isOrWas(&m, self)
	})
}

func knowsOneOf(own cluster.View, members []cluster.Member) bool {
	byName := make(map[string]*cluster.Member, len(members))
	for i := range members {
		byName[members[i].Name] = &members[i]
	}
	return slices.ContainsFunc(own.Members, func(known cluster.Member) bool {
		return byName[known.Name] != nil && isOrWas(&known, byName[known.Name])
	})
}

// isOrWas goes by node ID, or by name where that is all that is left of an entry.
func isOrWas(entry, member *cluster.Member) bool {
	if entry.ID == "" || member.ID == "" {
		return HasName(entry, member.Name)
	}
	return entry.ID == member.ID
}
