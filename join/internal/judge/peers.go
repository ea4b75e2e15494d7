package judge

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// What a view shows of its Raft peers. Their addresses are always known, and their node IDs only sometimes.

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

func raftServers(v cluster.View) (servers []cluster.Member) {
	for _, l := range logsOf(v) {
		servers = append(servers, serversOf(v, l)...)
	}
	return servers
}

// serversOf gives the server that spoke of a log, and its peers. ACLs often deny their node IDs,
// so the member list says who is at each peer's address, unless it has had two servers there.
func serversOf(v cluster.View, l RaftView) (servers []cluster.Member) {
	if l.Server != nil && l.Server.ID != "" {
		servers = append(servers, *l.Server)
	}
	for _, peer := range l.Peers {
		there := serversAt(v, peer)
		if len(l.PeerIDs) == 0 && len(there) == 1 && !saysItHasNoLog(v, there[0]) {
			servers = append(servers, there[0])
		}
	}
	return servers
}

func serversAt(v cluster.View, rpc netip.AddrPort) []cluster.Member {
	return where(v, func(m *cluster.Member) bool { return m.IsServer() && cluster.RPCAddr(m) == rpc })
}

// nodesAt gives the node IDs that a view has at an RPC address, in its member list or in a Raft configuration.
func nodesAt(v cluster.View, addr netip.AddrPort) []string {
	ids := idsOf(serversAt(v, addr))
	for _, l := range logsOf(v) {
		if i := slices.Index(l.Peers, addr); i >= 0 && len(l.PeerIDs) == len(l.Peers) {
			ids = append(ids, l.PeerIDs[i])
		}
	}
	return ids
}

// shareMostPeers is no evidence by itself, but keeps a name or a wiped server's ID from tying two
// clusters. An address does not count once either view knows of a second server that has had it.
func shareMostPeers(a, b cluster.View) bool {
	one, other := peerAddrs(a), peerAddrs(b)
	common := shared(other, cluster.Where(one, func(addr netip.AddrPort) bool {
		return len(slices.Compact(slices.Concat(nodesAt(a, addr), nodesAt(b, addr)))) <= 1
	}))
	return common > 1 && 2*common > max(len(one), len(other))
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
			isClientsOwnServer := (one.Server == nil || other.Server == nil) && (a.Partial || b.Partial)
			equal = equal || common == max(len(one.Peers), len(other.Peers)) && (common > 1 || isClientsOwnServer)
		}
	}
	return equal
}

func hasPeerAddressOf(a, b cluster.View) bool {
	return shared(rpcAddrs(runningServers(b)), peerAddrs(a)) > 0
}

// runsAQuorum reports whether enough of a view's peers have answered with a log to elect a leader among themselves.
func runsAQuorum(v cluster.View) bool {
	peers, answered := peerAddrs(v), 0
	for _, l := range logsOf(v) {
		if l.Server != nil && slices.Contains(peers, cluster.RPCAddr(l.Server)) {
			answered++
		}
	}
	return answered >= Quorum(len(peers))
}
