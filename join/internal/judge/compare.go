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
	idsMayDiffer := func() bool { return either(lacksAServerOf) || knowBothIDs(a, b) }
	switch {
	case haveTwoLeaders(a, b):
		return Proved
	case shareAPeer(a, b), either(isPartOf):
		return Same
	case haveEqualPeers(a, b) && (haveOneLeader(a, b) || !idsMayDiffer()):
		return Same
	case knowBothIDs(a, b):
		return Proved
	case either(meetsAForeignLog):
		return Another
	case shareAServer(a, b) && (LogOf(a).NothingToLose() || LogOf(b).NothingToLose() || shareMostPeers(a, b)):
		return Same
	case either(isLeftOutOf):
		return Another
	case isPartition(a, b):
		return Same
	case shareAServer(a, b):
		return CantTell
	case worksByItself(a) && worksByItself(b) && !either(hasPeerAddressOf),
		runsAQuorum(a) && runsAQuorum(b):
		return Another
	}
	return CantTell
}

// shareAPeer is the evidence of node IDs, which only two leaders outweigh.
func shareAPeer(a, b cluster.View) bool {
	return hasAPeerIn(a, b) || hasAPeerIn(b, a) || shared(peerIDs(a), peerIDs(b)) > 0
}

// withoutAnswersOfDisplaced drops what a view has heard from an address at which the other has a
// different server. One of the two is dead, and the other answers in its place.
func withoutAnswersOfDisplaced(v, other cluster.View) cluster.View {
	for _, server := range displaced(v, other) {
		v.Status, v.Answers = nil, slices.Clone(v.Answers)
		for i, a := range v.Answers {
			if a.Server.Addr == server.Addr && !slices.Contains(a.Raft.PeerIDs, server.ID) {
				v.Answers[i] = cluster.ServerAnswer{Server: a.Server} // asked, so that it is not asked again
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
	return !lists && !isListed || one.leads() && other.leads() && lists != isListed
}

func haveOneLeader(a, b cluster.View) bool {
	one, other := leaderOf(a), leaderOf(b)
	return one != nil && other != nil && one.Leader == other.Leader
}

func knowBothIDs(a, b cluster.View) bool { return len(peerIDs(a)) > 0 && len(peerIDs(b)) > 0 }

// peerIDs are those of a Raft configuration that could be read. Status.Peers gives only addresses.
func peerIDs(v cluster.View) (ids []string) {
	for _, l := range logsOf(v) {
		ids = append(ids, l.PeerIDs...)
	}
	return ids
}

func peerAddrs(v cluster.View) (addrs []netip.AddrPort) {
	for _, l := range logsOf(v) {
		addrs = append(addrs, l.Peers...)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs)
}

// hasAPeerIn reports whether a server that runs in b holds a's log, by its node
// ID. Where a's Raft gives only addresses, a's own member list says whose they are.
func hasAPeerIn(a, b cluster.View) bool {
	ids, addrs := peerIDs(a), peerAddrs(a)
	byAddress := len(ids) == 0 && hasPeerAddressOf(a, a) // or its servers have moved, and the addresses may be anyone's
	for _, m := range where(a, (*cluster.Member).IsServer) {
		if byAddress && slices.Contains(addrs, cluster.RPCAddr(&m)) && !saysItHasNoLog(a, m) {
			ids = append(ids, m.ID)
		}
	}
	for _, l := range logsOf(a) {
		if l.server != nil {
			ids = append(ids, l.server.ID)
		}
	}
	// Gossip lists a server for a while after it has gone, so one does not count if b's own Raft
	// lacks it, or b has another at its address.
	logs, theirs, doubled := logsOf(b), peerAddrs(b), displaced(b, b)
	present := slices.DeleteFunc(runningServers(b), func(m cluster.Member) bool {
		answered := slices.ContainsFunc(logs, func(l log) bool { return l.server != nil && l.server.ID == m.ID })
		return len(logs) > 0 && !answered && !slices.Contains(theirs, cluster.RPCAddr(&m)) || slices.Contains(doubled, m)
	})
	return shared(idsOf(present), ids) > 0
}

// hasAllServersIn reports whether a has running servers, and each of them runs in b too.
func hasAllServersIn(a, b cluster.View) bool {
	servers := runningServers(a)
	return len(servers) > 0 && shared(idsOf(servers), idsOf(runningServers(b))) == len(servers)
}

// meetsAForeignLog reports whether a's Raft configuration was read, and b has a log on servers that are
// not in it. If b is short of a leader and has a as a peer, they may have been added while a was down, and be
// waiting for it. That b's member list names a is no evidence, since clients carry such entries along.
func meetsAForeignLog(a, b cluster.View) bool {
	if len(peerIDs(a)) == 0 || haveOneLeader(a, b) {
		return false
	}
	// An address says nothing for a's log where b runs a server that is none of a's peers.
	isNoPeer := func(m cluster.Member) bool { return !slices.Contains(peerIDs(a), m.ID) }
	own, taken := peerAddrs(a), rpcAddrs(cluster.Where(runningServers(b), isNoPeer))
	theirs := cluster.Where(peerAddrs(b), func(addr netip.AddrPort) bool { return !slices.Contains(taken, addr) })
	awaited := leaderOf(b) == nil && (shared(rpcAddrs(runningServers(a)), theirs) > 0 || 2*shared(own, theirs) > len(own))
	return !awaited && (worksByItself(b) || lacksAServerOf(a, b))
}

// lacksAServerOf reports whether a's Raft configuration was read, and lacks a server that holds b's log.
func lacksAServerOf(a, b cluster.View) bool {
	ids := peerIDs(a)
	return len(ids) > 0 && slices.ContainsFunc(logsOf(b), func(l log) bool {
		return l.server != nil && l.server.ID != "" && !slices.Contains(ids, l.server.ID)
	})
}

// haveEqualPeers takes no single address for evidence, since a dead server's IP can be a
// stranger's. Nor does it take one answer against another of the same pool, for the same reason.
func haveEqualPeers(a, b cluster.View) (equal bool) {
	for _, one := range logsOf(a) {
		for _, other := range logsOf(b) {
			common := shared(one.Peers, other.Peers)
			if 2*common <= min(len(one.Peers), len(other.Peers)) {
				return false
			}
			// Only where a member list is missing has the catalog confirmed a client's status API.
			isClientsOwnServer := (one.server == nil || other.server == nil) && (a.Partial || b.Partial)
			equal = equal || common == max(len(one.Peers), len(other.Peers)) && (common > 1 || isClientsOwnServer)
		}
	}
	return equal
}

// haveDisjointPeers reports whether both views hold a log, and no address is a peer of both.
func haveDisjointPeers(a, b cluster.View) bool {
	one, other := peerAddrs(a), peerAddrs(b)
	return len(one) > 0 && len(other) > 0 && shared(one, other) == 0
}

// runsAQuorum reports whether enough of a view's peers have answered with a log to elect a leader among themselves.
func runsAQuorum(v cluster.View) bool {
	peers, answered := peerAddrs(v), 0
	for _, l := range logsOf(v) {
		if l.server != nil && slices.Contains(peers, cluster.RPCAddr(l.server)) {
			answered++
		}
	}
	return answered >= Quorum(len(peers))
}

// isLeftOutOf reports whether a holds a log, and b's leader has all its peers
// alive without it, and nothing suggests that it has removed it.
func isLeftOutOf(a, b cluster.View) bool {
	leader := leaderOf(b)
	if leader == nil || len(logsOf(a)) == 0 || haveOneLeader(a, b) {
		return false
	}
	// A leader that has restarted has forgotten whom it removed, but strangers hardly take over this many addresses.
	common := shared(leader.Peers, peerAddrs(a))
	wasRemoved := listsAsGone(b, a) || !listsAsGone(a, b) && (common > 2 || common == 2 && len(leader.Peers) == 2)
	return !wasRemoved && shared(leader.Peers, rpcAddrs(runningServers(b))) == len(leader.Peers)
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

// shareMostPeers is no evidence by itself, but keeps a name or a wiped server's ID from tying two
// clusters. An address does not count where the two lists have different servers at it.
func shareMostPeers(a, b cluster.View) bool {
	one, other := peerAddrs(a), peerAddrs(b)
	common := shared(other, slices.DeleteFunc(slices.Clone(one), func(addr netip.AddrPort) bool {
		isThere := func(m *cluster.Member) bool { return m.IsServer() && cluster.RPCAddr(m) == addr }
		these, those := idsOf(where(a, isThere)), idsOf(where(b, isThere))
		return len(these) > 0 && len(those) > 0 && shared(these, those) < max(len(these), len(those))
	}))
	return common > 1 && 2*common > min(len(one), len(other))
}

func hasPeerAddressOf(a, b cluster.View) bool {
	return shared(rpcAddrs(runningServers(b)), peerAddrs(a)) > 0
}

func shareAServer(a, b cluster.View) bool {
	return shared(idsOf(where(a, (*cluster.Member).IsServer)), idsOf(where(b, (*cluster.Member).IsServer))) > 0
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
