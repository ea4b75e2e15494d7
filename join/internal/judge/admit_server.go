package judge

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// admitServer decides for a server with a Raft log, whose peers are these node IDs. A pool
// with a log on none of them is another cluster, whatever names its member list carries along.
func admitServer(self *cluster.Member, peers []string, own, pool cluster.View) Admission {
	own, pool = withoutAnswersOfDisplaced(own, pool), withoutAnswersOfDisplaced(pool, own)
	// One of the two may have been added, or removed, while the other was down.
	mayBeOwn := leaderOf(pool) == nil && shareMostPeers(own, pool)
	runsAPeer := shared(peers, idsOf(mayHoldItsLog(pool))) > 0
	switch {
	case haveTwoLeaders(own, pool), len(Rafts(pool)) > 1:
		return AnotherCluster
	case shared(peers, nodesInRaft(self, pool)) > 0:
		return OwnCluster
	case pool.Partial && len(peerIDs(pool)) == 0:
		return admitUnread(own, pool)
	case mayBeOwn && shareAServer(own, pool):
		return OwnCluster
	case mayBeOwn:
		return TheirLogUnknown
	case LogOf(pool) == LogHeld:
		return AnotherCluster
	case runsAPeer && isWholeWithout(self, peers, pool):
		return TheirLogUnknown // that may be a stranger with a copy of the peer's node ID
	case runsAPeer:
		return OwnCluster
	case isComplete(pool):
		return AnotherCluster
	case !LogOf(pool).NothingToLose():
		return TheirLogUnknown
	case shared(peers, idsOf(where(pool, (*cluster.Member).IsServer))) > 0:
		return OwnCluster // its clients, which have lost their servers
	}
	return admitToPoolWithoutLog(pool)
}

// admitUnread has only addresses to go by: the pool's own, and those that its RPC port gave.
func admitUnread(own, pool cluster.View) Admission {
	leader := leaderOf(own)
	leadsOwnPool := func(a cluster.ServerAnswer) bool {
		return Leads(&a.Server, leader.Raft) && slices.Contains(rpcAddrs(runningServers(own)), leader.Leader)
	}
	switch {
	case leader != nil && slices.ContainsFunc(pool.Answers, leadsOwnPool), haveEqualPeers(own, pool):
		return OwnCluster
	case LogOf(pool) == LogHeld && shared(peerAddrs(own), peerAddrs(pool)) == 0:
		return AnotherCluster
	}
	return TheirLogUnknown
}

// mayHoldItsLog gives the servers of a pool in which none has shown a log. Gossip lists a dead
// server for a while, so those that are out of reach count only if all are, as behind a firewall.
func mayHoldItsLog(pool cluster.View) []cluster.Member {
	inReach := cluster.Where(reachableServers(pool), func(m cluster.Member) bool { return !saysItHasNoLog(pool, m) })
	if len(inReach) > 0 {
		return inReach
	}
	return runningServers(pool)
}

// isWholeWithout reports whether a pool has never heard of self, and has all the servers
// that it expects without counting self's peers.
func isWholeWithout(self *cluster.Member, peers []string, pool cluster.View) bool {
	others := cluster.Where(runningServers(pool), func(m cluster.Member) bool { return !slices.Contains(peers, m.ID) })
	return CanElect(others) && !slices.ContainsFunc(pool.Members, func(m cluster.Member) bool { return isOrWas(&m, self) })
}

// isComplete stands in for the leader's word where no server will give it, as behind a firewall.
// The pool has had a leader, and runs all the servers that it expects.
func isComplete(pool cluster.View) bool {
	return LogOf(pool) == LogUnknown && pool.EventClock > 1 && CanElect(mayHoldItsLog(pool))
}

// latestPeers gives the node IDs in the server's latest Raft configuration.
func latestPeers(self *cluster.Member, own cluster.View) []string {
	if answer := answerOf(own, *self); self.IsServer() && answer != nil {
		return answer.Raft.PeerIDs
	}
	return nil
}

// nodesInRaft gives the node IDs of the servers that hold a pool's log, or may: those that say so,
// and those of their peers that run. A leader's word overrules the rest. Only a leader's peer may be
// taken for self by its address, since a log without one can be from before self had that address.
func nodesInRaft(self *cluster.Member, pool cluster.View) (ids []string) {
	leader := leaderOf(pool)
	for _, l := range logsOf(pool) {
		if leader != nil && l.Leader != leader.Leader {
			continue
		}
		ids = append(ids, l.PeerIDs...)
		for _, server := range serversOf(pool, l) {
			if runs(&server) || server.ID == self.ID && leader != nil {
				ids = append(ids, server.ID)
			}
		}
	}
	return ids
}
