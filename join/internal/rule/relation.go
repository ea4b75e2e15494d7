package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 2: how a pool relates to this side.

// knowsPool reports whether the agent knows another alive member of a pool.
func (f *Facts) knowsPool(s *Seen) bool {
	if f.Members.Filtered {
		lostItsServers := len(s.Servers) > 0 && f.RaftErr != nil
		return f.Self.In(f.Pool).Members > 1 && !lostItsServers
	}
	known := func(m *cluster.Member) bool {
		return f.Members.knowsAlive(m) && (f.Pool == cluster.LAN || m.Datacenter != f.Self.Datacenter)
	}
	return slices.ContainsFunc(s.Servers, known) || slices.ContainsFunc(s.clients, known)
}

// isOurs reports whether the agent knows a server seen in another pool.
func (f *Facts) isOurs(server *cluster.Member) bool {
	if f.Members.knowsAlive(server) || server.Name == f.Self.Name && server.Addr == f.Self.Addr {
		return true
	}
	return slices.ContainsFunc(f.Members.failedServers, func(m *cluster.Member) bool { return m.Name == server.Name && m.ID == server.ID })
}

// mostlyPeers reports whether most of a pool's servers are at the addresses of
// Raft peers. One is not enough: peers can list a dead server whose IP has since
// gone to a stranger, and an agent that has just started never knew the dead one.
func (f *Facts) mostlyPeers(s *Seen) bool {
	peers := 0
	for _, server := range s.Servers {
		if f.atRaftPeer(server) && !f.Members.knowsAnotherAt(server) {
			peers++
		}
	}
	return 2*peers > len(s.Servers)
}

// isForeign reports whether a pool has servers, and none of them is the agent's.
func (f *Facts) isForeign(s *Seen) bool {
	return len(s.Servers) > 0 && !slices.ContainsFunc(s.Servers, f.isOurs) && !f.mostlyPeers(s)
}

// maxFormerServers bounds the looks at failed servers, which pile up where
// servers are often replaced.
const maxFormerServers = 32

// formerServers gives the failed servers that joining a pool would leave
// behind. Should they return, the agent would bridge the two clusters.
func (f *Facts) formerServers(s *Seen) []*cluster.Member {
	if f.Pool == cluster.WAN || f.AllowMerge || !f.isForeign(s) {
		return nil
	}
	return f.Members.failedServers[:min(len(f.Members.failedServers), maxFormerServers)]
}

func (f *Facts) unseenFormerServers(s *Seen) []netip.AddrPort {
	var unseen []netip.AddrPort
	for _, server := range f.formerServers(s) {
		if f.Seen[server.Addr] == nil {
			unseen = append(unseen, server.Addr)
		}
	}
	return unseen
}

// pausedServer finds a former server that may come back. A paused process
// still accepts connections, where a dead one's host refuses them. Silence
// proves nothing, and counts only against an address that was already listed
// beside the working cluster, and so can't be its replacement.
func (f *Facts) pausedServer(a cluster.Address, s *Seen) *cluster.Member {
	for _, server := range f.formerServers(s) {
		there := f.Seen[server.Addr]
		if there == nil {
			continue
		}
		back := there.Host != nil && there.Host.Name == server.Name && there.Host.ID == server.ID
		silent := there.Outcome == cluster.LookUnreached && there.Failure.Reason != cluster.ReasonConnectionRefused
		if there.Outcome == cluster.LookStalled || back || silent && f.Memory.listedBeside[a.AddrPort] {
			return server
		}
	}
	return nil
}
