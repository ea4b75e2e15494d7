package judge

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// InCatalog reads the catalog's node under an agent's name as the cluster's word on that agent.
// It also gives that node as a member, or nil if the leader has never admitted one.
// The caller must know that ACLs do not hide the node.
//
// It takes the ID and the address too, since serfHealth goes by name and would confirm a twin.
func InCatalog(self *cluster.Self, node cluster.CatalogNode) (Membership, *cluster.Member) {
	entry := &cluster.Member{
		Name: self.Name, ID: node.ID, Addr: netip.AddrPortFrom(node.IP, self.Addr.Port()), Status: cluster.StatusAlive,
	}
	sameID, sameIP := node.ID == self.ID, node.IP == self.Addr.Addr()
	switch {
	case self.Subpool != "" && (!node.Alive || !sameID):
		return MembershipUnknown, nil // it may have answered for another partition
	case !node.Admitted && !node.Alive:
		return NotListed, nil
	case !node.Alive:
		entry.Status = cluster.StatusFailed
		return NotListed, entry
	case sameID && !sameIP && raftHasItsAddress(self):
		return MembershipUnknown, nil // Raft has followed this server to its new address, and the catalog has yet to
	case !sameID || !sameIP:
		return NameTaken, entry
	}
	return Listed, entry
}

// raftHasItsAddress reports whether a server leads, or is a Raft peer, at the address that it has now.
func raftHasItsAddress(self *cluster.Self) bool {
	isThisServer := func(peer cluster.RaftPeer) bool {
		return peer.ID == self.ID && peer.Addr == cluster.RPCAddr(&self.Member)
	}
	return Leads(&self.Member, cluster.Raft{Leader: self.Leader}) || slices.ContainsFunc(self.RaftPeers, isThisServer)
}
