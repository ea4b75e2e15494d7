package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
)

// Step 3, first half: which addresses the agent's own account explains.

func (f *Facts) isSelf(addr netip.AddrPort) bool {
	return f.Self != nil && judge.IsSelf(f.Self.In(f.Pool), addr, f.LocalIPs)
}

func (f *Facts) isOwnIP(ip netip.Addr) bool {
	return f.Self != nil && ip == f.Self.In(f.Pool).Advertise.Addr()
}

func (f *Facts) matchingMember(a cluster.Address) *cluster.Member {
	if f.Members == nil || f.Self == nil && slices.Contains(f.LocalIPs, a.Addr()) {
		return nil
	}
	return f.Members.at(a.AddrPort, a.PortGiven || f.isOwnIP(a.Addr()))
}

func (f *Facts) matchesPeer(a cluster.Address) bool {
	if f.Self == nil {
		return f.isRaftPeerIP(a.Addr()) && !f.mayBeSolePeer()
	}
	portMatters := a.PortGiven && (f.Members == nil || !f.Members.Filtered)
	return !portMatters && !f.isOwnIP(a.Addr()) && f.isRaftPeerIP(a.Addr())
}
