package judge

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// admitByLeader decides for a server with a Raft log, where the pool has a leader. A pool that works
// without any of this server's peers is another cluster, whatever names its member list carries along.
func admitByLeader(self *cluster.Member, own, pool cluster.View) (_ Admission, decided bool) {
	pool = withoutAnswersOfDisplaced(pool, own)
	peers, leader := latestPeers(self, own), leaderOf(pool)
	if len(peers) > 0 && isCompleteWithout(peers, pool) {
		return AnotherCluster, true
	}
	if len(peers) == 0 || leader == nil {
		return 0, false
	}
	if pool.Partial && len(leader.PeerIDs) == 0 {
		return 0, false // nothing says which nodes the leader's peers are
	}
	showsSecondRaft := haveTwoLeaders(own, pool) || len(Rafts(pool)) > 1
	if showsSecondRaft || shared(peers, nodesInRaft(self, pool, leader)) == 0 {
		return AnotherCluster, true
	}
	return OwnCluster, true
}

// isCompleteWithout stands in for the leader's word where no server will give it, as behind a firewall.
// The pool has had a leader, and runs all the servers that it expects, none of them among peers.
func isCompleteWithout(peers []string, pool cluster.View) bool {
	servers := runningServers(pool)
	hasHadALeader := LogOf(pool) == LogUnknown && pool.EventClock > 1
	return hasHadALeader && !pool.Partial && CanElect(servers) && shared(peers, idsOf(servers)) == 0
}

// latestPeers gives the node IDs in the server's latest Raft configuration.
func latestPeers(self *cluster.Member, own cluster.View) []string {
	if answer := answerOf(own, *self); self.IsServer() && answer != nil {
		return answer.Raft.PeerIDs
	}
	return nil
}

// nodesInRaft gives the node IDs of the leader's peers and followers. ACLs often deny the IDs,
// so the member list says who is at each peer's address, unless it has two servers there.
func nodesInRaft(self *cluster.Member, pool cluster.View, leader *log) []string {
	ids := slices.Clone(leader.PeerIDs)
	for _, l := range logsOf(pool) {
		if l.server != nil && l.Leader == leader.Leader {
			ids = append(ids, l.server.ID)
		}
	}
	if len(leader.PeerIDs) > 0 {
		return ids
	}
	for _, peer := range leader.Peers {
		there := where(pool, func(m *cluster.Member) bool { return m.IsServer() && cluster.RPCAddr(m) == peer })
		if len(there) > 1 {
			there = slices.DeleteFunc(there, func(m cluster.Member) bool { return !runs(&m) })
		}
		if len(there) == 1 && (runs(&there[0]) || there[0].ID == self.ID) && !saysItHasNoLog(pool, there[0]) {
			ids = append(ids, there[0].ID)
		}
	}
	return ids
}
