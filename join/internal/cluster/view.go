package cluster

import (
	"net/netip"
	"slices"
)

// View is one LAN pool, and its servers' Raft, as far as each is known. A
// running agent, a stopped agent's files and a pool that was read from outside
// each give one.
type View struct {
	// Members are in any state. One that is long gone has only a Name and a Status.
	Members []Member
	// Partial is set where the list may lack alive members, so that it proves nobody's absence.
	Partial bool
	// HidesFailed is set where ACLs may hide a failed server.
	HidesFailed bool
	// Stitched is set where the list was put together from several, and none of them had all its servers.
	Stitched bool
	// EventClock is as in [Gossip].
	EventClock uint64
	// Answers are the servers' own words. A server that has none is yet to be asked.
	Answers []ServerAnswer
	// Status is the word of whichever server answered a client's status API. That
	// goes by address, so it may be a stranger's at a dead server's IP.
	Status *Raft
	// Vouched is set where the catalog behind Status has admitted that client.
	Vouched bool
}

// ViewOfFiles is a stopped agent, alone with the Raft configuration in its data directory.
func ViewOfFiles(self Member, raft Raft) View {
	return View{
		Members: []Member{self}, EventClock: 1,
		Answers: []ServerAnswer{{Server: self, Outcome: RPCAnswered, Raft: raft}},
	}
}

// IsOwn reports whether an address is the agent's own gossip port. localIPs are those of this host's interfaces.
func (g *Gossip) IsOwn(addr netip.AddrPort, localIPs []netip.Addr) bool {
	if addr == g.Advertise || addr == g.Bind {
		return true
	}
	if !g.Bind.Addr().IsUnspecified() || addr.Port() != g.Bind.Port() {
		return false
	}
	// This host's interfaces are the agent's only if the agent runs here.
	ip := g.Advertise.Addr()
	runsHere := slices.Contains(localIPs, ip) || ip.IsLoopback() || ip.IsUnspecified()
	return addr.Addr().IsLoopback() || runsHere && slices.Contains(localIPs, addr.Addr())
}
