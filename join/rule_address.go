package join

import (
	"net/netip"
	"slices"
)

// finding is what the rule makes of one address.
type finding struct {
	state   State
	reason  Reason
	member  *Member // the entry of the agent's own list that the address matches
	peer    bool    // it matches a Raft peer
	culprit *Member // the node behind a refusal
	cause   *Error  // where the words came from a dial, a read or the agent
}

func (f finding) outside() bool {
	return f.state != StateSelf && f.state != StateMember && f.state != StateAlias
}

func (o *observation) findings() []finding {
	findings := make([]finding, len(o.addresses))
	// A conflict seen at one address holds for the same pool at an unreadable one.
	conflict := false
	for i, a := range o.addresses {
		findings[i] = o.find(a)
		conflict = conflict || findings[i].reason == ReasonNameConflict || findings[i].reason == ReasonNodeIDConflict
	}
	for i, a := range o.addresses {
		if conflict && findings[i].state == StateJoinable && !o.sights[a.AddrPort].readable() {
			findings[i].state = StateWaiting
		}
	}
	return findings
}

func (o *observation) find(a address) finding {
	if o.isSelf(a.AddrPort) {
		return finding{state: StateSelf}
	}
	member := o.matchingMember(a)
	if member != nil && member.alive() {
		if o.Pool == WAN && member.Datacenter == o.self.Datacenter {
			return finding{state: StateSelf, member: member}
		}
		return finding{state: StateMember, member: member}
	}

	f := o.sort(a)
	f.member, f.peer = member, o.matchesPeer(a)
	if f.peer && f.state == StateUnchecked {
		f.state = StatePeer
	}
	if a.stale && (f.state == StateJoinable || f.state == StateRefused) {
		f.state, f.reason = StateWaiting, ReasonStale
	}
	return f
}

func (o *observation) isSelf(addr netip.AddrPort) bool {
	if o.self == nil {
		return false
	}
	own := o.self.gossip(o.Pool)
	if addr == own.Advertise || addr == own.Bind {
		return true
	}
	if !own.Bind.Addr().IsUnspecified() || addr.Port() != own.Bind.Port() {
		return false
	}
	// This host's interfaces are the agent's only if the agent runs here.
	runsHere := slices.Contains(o.localIPs, own.Advertise.Addr()) || own.Advertise.Addr().IsLoopback()
	return addr.Addr().IsLoopback() || runsHere && slices.Contains(o.localIPs, addr.Addr())
}

func (o *observation) isOwnIP(ip netip.Addr) bool {
	return o.self != nil && ip == o.self.gossip(o.Pool).Advertise.Addr()
}

func (o *observation) matchingMember(a address) *Member {
	if o.roster == nil || o.self == nil && slices.Contains(o.localIPs, a.Addr()) {
		return nil
	}
	return o.roster.at(a.AddrPort, a.portGiven || o.isOwnIP(a.Addr()))
}

func (o *observation) matchesPeer(a address) bool {
	if o.self == nil {
		return o.isRaftPeerIP(a.Addr()) && !o.mayBeSolePeer()
	}
	portMatters := a.portGiven && (o.roster == nil || !o.roster.filtered)
	return !portMatters && !o.isOwnIP(a.Addr()) && o.isRaftPeerIP(a.Addr())
}

// sort places an outside address, by what it showed and what is remembered of it.
func (o *observation) sort(a address) finding {
	s := o.sights[a.AddrPort]
	// The agent may have begun to deny the token since the look was made.
	if s == nil || o.roster == nil || o.self == nil {
		if _, known := o.memory.aliases[a.AddrPort]; known && o.hasLeader() {
			return finding{state: StateAlias}
		}
		return finding{state: StateUnchecked}
	}

	var f finding
	if s.readable() {
		f = o.sortByPool(a, s)
	} else {
		f = o.sortUnread(a, s)
	}
	if f.state != StateJoinable && f.state != StateUnreachable {
		return f
	}

	cause, tried := o.joins[a.AddrPort]
	if refusal, refused := o.memory.refusals[a.AddrPort]; refused {
		cause = refusal.cause
	}
	switch {
	case o.memory.merges[a.AddrPort] && !o.AllowMerge:
		return finding{state: StateRefused, reason: ReasonWouldMerge}
	case cause != nil && cause.Reason.isRefusal():
		return finding{state: StateRefused, reason: cause.Reason, cause: cause}
	case cause != nil:
		return finding{state: StateUnreachable, reason: ReasonJoinFailed, cause: cause}
	case tried:
		return finding{state: StateWaiting}
	case f.state == StateJoinable && o.unsure():
		return finding{state: StateWaiting, reason: ReasonUnsure}
	}
	return f
}

// sortByPool is the table of what an address's own pool can show. The first
// row that fits decides.
func (o *observation) sortByPool(a address, s *sight) finding {
	refused := func(reason Reason, culprit *Member) finding {
		return finding{state: StateRefused, reason: reason, culprit: culprit}
	}
	listsName := s.ownEntry != nil && s.ownEntry.alive()
	listsAgent := listsName && s.ownEntry.Addr == o.self.gossip(o.Pool).Advertise

	switch {
	case listsAgent && s.alive == 1:
		return finding{state: StateWayBack}
	case listsAgent && o.knowsPool(s):
		return finding{state: StateAlias}
	case s.notConsul:
		return refused(ReasonNotGossipPort, nil)
	case s.wan != (o.Pool == WAN):
		return refused(ReasonWrongPool, nil)
	case o.Pool == LAN && s.otherDatacenter != "":
		return refused(ReasonWrongDatacenter, nil)
	case listsName && !listsAgent:
		return refused(ReasonNameConflict, s.ownEntry)
	case s.idTwin != nil:
		return refused(ReasonNodeIDConflict, s.idTwin)
	case o.Pool == WAN && s.otherDatacenter == "":
		return finding{state: StateWayBack} // Consul adds its own datacenter by itself
	case s.ownEntry == nil && o.hasLeader() && o.knowsPool(s):
		return finding{state: StateAlias} // to a member that has yet to hear of the agent
	case o.justJoined && o.knowsPool(s):
		return finding{state: StateWaiting} // the news of that join is still spreading
	case o.unsure():
		return finding{state: StateJoinable} // not a merge; sort holds it back
	case o.established() && !o.AllowMerge && o.isForeign(s):
		return refused(ReasonWouldMerge, s.servers[0])
	}
	if server := o.pausedServer(a, s); server != nil {
		return refused(ReasonServersPaused, server)
	}
	return finding{state: StateJoinable}
}

// knowsPool reports whether the agent knows another alive member of a pool.
func (o *observation) knowsPool(s *sight) bool {
	if o.roster.filtered {
		lostItsServers := len(s.servers) > 0 && o.raftErr != nil
		return o.self.gossip(o.Pool).Members > 1 && !lostItsServers
	}
	known := func(m *Member) bool {
		return o.roster.knowsAlive(m) && (o.Pool == LAN || m.Datacenter != o.self.Datacenter)
	}
	return slices.ContainsFunc(s.servers, known) || slices.ContainsFunc(s.clients, known)
}

// sortUnread places an address whose pool could not be read.
func (o *observation) sortUnread(a address, s *sight) finding {
	joinedBefore := o.memory.joinedUnread[a.AddrPort]
	switch {
	case joinedBefore && len(o.roster.servers) > 0:
		return finding{state: StateAlias}
	case s.dialErr != nil:
		return finding{state: StateUnreachable, reason: s.dialErr.Reason, cause: s.dialErr}
	case s.readFailed() && s.readErr.Reason == ReasonNotGossipPort:
		return finding{state: StateRefused, reason: ReasonNotGossipPort, cause: s.readErr}
	case o.onOtherPoolsPort(a):
		return finding{state: StateRefused, reason: ReasonWrongPool}
	case o.Pool == WAN && o.anyServerCounts():
		return finding{state: StateWaiting} // or every run would join it again
	case o.hasLeader() && !o.AllowMerge && o.isRaftPeerIP(a.Addr()) && o.matchingMember(a) != nil:
		// A dead peer's IP may be a stranger's by now, and the cluster works without it.
		return finding{state: StateWaiting}
	case joinedBefore || o.AllowMerge || o.unsure() || !o.established() || o.isRaftPeerIP(a.Addr()):
		return finding{state: StateJoinable}
	}
	return finding{state: StateRefused, reason: ReasonUnconfirmed}
}

func (o *observation) onOtherPoolsPort(a address) bool {
	if slices.Contains(o.otherPorts, a.Port()) {
		return true
	}
	// A server in the pool announces its own WAN port.
	return o.Pool == LAN && slices.ContainsFunc(o.roster.byIP[a.Addr()], func(m *Member) bool { return m.WANPort == a.Port() })
}
