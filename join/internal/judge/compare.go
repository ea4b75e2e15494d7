package judge

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Relation is how two views are related.
type Relation int

// The answers, from the closest.
const (
	Same     Relation = iota
	CantTell          // neither permission to join, nor an accusation
	Another           // by the evidence, though one side may be servers that the other has removed
	Proved            // another: two leaders, or Raft configurations that share no node ID
)

// Compare says whether two views are one cluster. The first line that fits decides.
func Compare(a, b cluster.View) Relation {
	a, b = withoutAnswersOfDisplaced(a, b), withoutAnswersOfDisplaced(b, a)
	either := func(holds func(a, b cluster.View) bool) bool { return holds(a, b) || holds(b, a) }
	isPartOf := func(a, b cluster.View) bool { return hasAllServersIn(a, b) && !lacksAServerOf(a, b) }
	switch {
	case haveTwoLeaders(a, b):
		return Proved
	case either(hasAPeerIn), shared(peerIDs(a), peerIDs(b)) > 0, either(isPartOf):
		return Same
	case haveEqualPeers(a, b) && (haveOneLeader(a, b) || !either(lacksAServerOf) && !knowBothIDs(a, b)):
		return Same
	case knowBothIDs(a, b):
		return Proved
	case shareAServer(a, b) && (LogOf(a).NothingToLose() || LogOf(b).NothingToLose() || shareMostPeers(a, b)):
		return Same
	case isPartition(a, b):
		return Same
	case either(isLeftOutOf):
		return Another
	case shareAServer(a, b):
		return CantTell
	case worksByItself(a) && worksByItself(b) && !either(hasPeerAddressOf), runsAQuorum(a) && runsAQuorum(b):
		return Another
	}
	return CantTell
}

// withoutAnswersOfDisplaced drops what a view has heard from an address at which the other has a
// different server. One of the two is dead, and the other answers in its place.
func withoutAnswersOfDisplaced(v, other cluster.View) cluster.View {
	for _, server := range displaced(v, other) {
		v.Status, v.Answers = nil, slices.Clone(v.Answers)
		for i, a := range v.Answers {
			if a.Server.Addr == server.Addr && !slices.Contains(a.Raft.PeerIDs, server.ID) {
				v.Answers[i] = cluster.ServerAnswer{Server: a.Server, Outcome: cluster.RPCUnreachable}
			}
		}
	}
	return v
}

func displaced(v, other cluster.View) []cluster.Member {
	theirs := runningServers(other)
	return slices.DeleteFunc(runningServers(v), func(own cluster.Member) bool {
		return !slices.ContainsFunc(theirs, func(m cluster.Member) bool {
			return cluster.RPCAddr(&m) == cluster.RPCAddr(&own) && m.ID != own.ID && m.ID != "" && own.ID != ""
		})
	})
}

func haveTwoLeaders(a, b cluster.View) bool {
	one, other := leaderOf(a), leaderOf(b)
	if one == nil || other == nil || one.Leader == other.Leader {
		return false
	}
	// A deposed leader lists its successor, and is listed by it. A follower may
	// still name a leader that its successor has already removed.
	lists, isListed := slices.Contains(one.Peers, other.Leader), slices.Contains(other.Peers, one.Leader)
	return !lists && !isListed || one.Leads() && other.Leads() && lists != isListed
}

func haveOneLeader(a, b cluster.View) bool {
	one, other := leaderOf(a), leaderOf(b)
	return one != nil && other != nil && one.Leader == other.Leader
}

func knowBothIDs(a, b cluster.View) bool { return len(peerIDs(a)) > 0 && len(peerIDs(b)) > 0 }

// hasAPeerIn reports whether a server that runs in b holds a's log.
func hasAPeerIn(a, b cluster.View) bool {
	present, peers := runningServers(b), raftServers(a)
	// Gossip lists a server for a while after it has gone or been replaced, so Raft has the last word.
	if len(logsOf(b)) > 0 {
		present, peers = running(raftServers(b)), running(peers)
	}
	return shared(idsOf(present), peerIDs(a)) > 0 || shareANode(present, peers)
}

// shareANode takes the name too, since a server of another cluster can have a former server's node ID.
func shareANode(these, those []cluster.Member) bool {
	return slices.ContainsFunc(these, func(one cluster.Member) bool {
		return slices.ContainsFunc(those, func(other cluster.Member) bool {
			return HasID(&one, other.ID) && HasName(&one, other.Name)
		})
	})
}

// hasAllServersIn reports whether a has running servers, and each of them runs in b too.
func hasAllServersIn(a, b cluster.View) bool {
	servers := runningServers(a)
	return len(servers) > 0 && shared(idsOf(servers), idsOf(runningServers(b))) == len(servers)
}

// lacksAServerOf reports whether a's Raft configuration was read, and lacks a server that holds b's log.
func lacksAServerOf(a, b cluster.View) bool {
	ids := peerIDs(a)
	return len(ids) > 0 && slices.ContainsFunc(logsOf(b), func(l RaftView) bool {
		return l.Server != nil && l.Server.ID != "" && !slices.Contains(ids, l.Server.ID)
	})
}

// isLeftOutOf reports whether a holds a log, and b's leader has all its peers
// alive without it, and nothing suggests that it has removed it.
func isLeftOutOf(a, b cluster.View) bool {
	leader := leaderOf(b)
	if leader == nil || len(logsOf(a)) == 0 || haveOneLeader(a, b) {
		return false
	}
	hasMoved := !hasPeerAddressOf(a, a) // so the addresses in its log may be anyone's by now
	// A leader that has restarted has forgotten whom it removed. Had the two only been cut off, it would remember.
	mayBeRemoved := listsAsGone(b, a) || shareMostPeers(a, b) && !hasMoved && !listsAsGone(a, b)
	return !mayBeRemoved && shared(leader.Peers, rpcAddrs(runningServers(b))) == len(leader.Peers)
}

// isPartition reports whether each side has lost the other. Where their Raft peers can't
// bear that out, each must know all of the other's servers: one may have gone over to strangers.
func isPartition(a, b cluster.View) bool {
	if len(logsOf(a)) > 0 && len(logsOf(b)) > 0 {
		return listsAsGone(a, b) && listsAsGone(b, a) && shareMostPeers(a, b)
	}
	knowsAll := func(a, b cluster.View) bool {
		return all(runningServers(b), func(m cluster.Member) bool { return knowsOneOf(a, []cluster.Member{m}) })
	}
	return listsAsGone(a, b) && listsAsGone(b, a) && knowsAll(a, b) && knowsAll(b, a)
}

// listsAsGone reports whether a lists as gone a server that runs in b. Clients count
// only where b has no server, as they move between clusters.
func listsAsGone(a, b cluster.View) bool {
	members := runningServers(b)
	if len(members) == 0 {
		members = where(b, runs)
	}
	gone := map[string]*cluster.Member{}
	for i := range a.Members {
		if m := &a.Members[i]; !runs(m) {
			gone[m.Name] = m
		}
	}
	return slices.ContainsFunc(members, func(m cluster.Member) bool {
		return gone[m.Name] != nil && (gone[m.Name].ID == "" || gone[m.Name].ID == m.ID)
	})
}

func shareAServer(a, b cluster.View) bool {
	return shareANode(where(a, (*cluster.Member).IsServer), where(b, (*cluster.Member).IsServer))
}

func idsOf(members []cluster.Member) (ids []string) {
	for i := range members {
		if id := members[i].ID; id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

func rpcAddrs(servers []cluster.Member) (addrs []netip.AddrPort) {
	for i := range servers {
		addrs = append(addrs, cluster.RPCAddr(&servers[i]))
	}
	return addrs
}
