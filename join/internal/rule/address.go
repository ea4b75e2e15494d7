package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 3: what each address is.

// Judgement is what the rule makes of one address.
type Judgement struct {
	State   cluster.State
	Reason  cluster.Reason
	Member  *cluster.Member  // the entry of the agent's own list that the address matches
	Peer    bool             // it matches a Raft peer
	Culprit *cluster.Member  // the node behind a refusal
	Cause   *cluster.Failure // where the words came from a dial, a read or the agent
}

// Outside reports whether the address is neither the agent nor a way to another alive member.
func (j Judgement) Outside() bool {
	return j.State != cluster.StateSelf && j.State != cluster.StateMember && j.State != cluster.StateAlias
}

func (f *Facts) judgeAddresses() []Judgement {
	judged := make([]Judgement, len(f.Addresses))
	// A conflict seen at one address holds for the same pool at an unreadable one.
	conflict := false
	for i, a := range f.Addresses {
		judged[i] = f.judgeAddress(a)
		conflict = conflict || judged[i].Reason == cluster.ReasonNameConflict || judged[i].Reason == cluster.ReasonNodeIDConflict
	}
	for i, a := range f.Addresses {
		if conflict && judged[i].State == cluster.StateJoinable && !f.Seen[a.AddrPort].Readable() {
			judged[i].State = cluster.StateWaiting
		}
	}
	return judged
}

func (f *Facts) judgeAddress(a cluster.Address) Judgement {
	if f.isSelf(a.AddrPort) {
		return Judgement{State: cluster.StateSelf}
	}
	member := f.matchingMember(a)
	if member != nil && member.Alive() {
		if f.Pool == cluster.WAN && member.Datacenter == f.Self.Datacenter {
			return Judgement{State: cluster.StateSelf, Member: member}
		}
		return Judgement{State: cluster.StateMember, Member: member}
	}

	j := f.sort(a)
	j.Member, j.Peer = member, f.matchesPeer(a)
	if j.Peer && j.State == cluster.StateUnchecked {
		j.State = cluster.StatePeer
	}
	if a.Stale && (j.State == cluster.StateJoinable || j.State == cluster.StateRefused) {
		j.State, j.Reason = cluster.StateWaiting, cluster.ReasonStale
	}
	return j
}

func (f *Facts) isSelf(addr netip.AddrPort) bool {
	if f.Self == nil {
		return false
	}
	own := f.Self.In(f.Pool)
	if addr == own.Advertise || addr == own.Bind {
		return true
	}
	if !own.Bind.Addr().IsUnspecified() || addr.Port() != own.Bind.Port() {
		return false
	}
	// This host's interfaces are the agent's only if the agent runs here.
	runsHere := slices.Contains(f.LocalIPs, own.Advertise.Addr()) || own.Advertise.Addr().IsLoopback()
	return addr.Addr().IsLoopback() || runsHere && slices.Contains(f.LocalIPs, addr.Addr())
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

// sort places an outside address, by what it showed and what is remembered of it.
func (f *Facts) sort(a cluster.Address) Judgement {
	s := f.Seen[a.AddrPort]
	// The agent may have begun to deny the token since the look was made.
	if s == nil || f.Members == nil || f.Self == nil {
		if _, known := f.Memory.aliases[a.AddrPort]; known && f.HasLeader() {
			return Judgement{State: cluster.StateAlias}
		}
		return Judgement{State: cluster.StateUnchecked}
	}

	var j Judgement
	if s.Readable() {
		j = f.sortByPool(a, s)
	} else {
		j = f.sortUnread(a, s)
	}
	if j.State != cluster.StateJoinable && j.State != cluster.StateUnreachable {
		return j
	}

	result, tried := f.Joins[a.AddrPort]
	cause := result.Failure
	if refusal, refused := f.Memory.refusals[a.AddrPort]; refused {
		cause = refusal.cause
	}
	switch {
	case f.Memory.merges[a.AddrPort] && !f.AllowMerge:
		return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonWouldMerge}
	case cause != nil && cluster.KindOf(cause.Reason) == cluster.Refused:
		return Judgement{State: cluster.StateRefused, Reason: cause.Reason, Cause: cause}
	case cause != nil:
		return Judgement{State: cluster.StateUnreachable, Reason: cluster.ReasonJoinFailed, Cause: cause}
	case tried:
		return Judgement{State: cluster.StateWaiting}
	case j.State == cluster.StateJoinable && f.Unsure():
		return Judgement{State: cluster.StateWaiting, Reason: cluster.ReasonUnsure}
	}
	return j
}

// sortByPool is the table of what an address's own pool can show. The first
// row that fits decides.
func (f *Facts) sortByPool(a cluster.Address, s *Seen) Judgement {
	refused := func(reason cluster.Reason, culprit *cluster.Member) Judgement {
		return Judgement{State: cluster.StateRefused, Reason: reason, Culprit: culprit}
	}
	listsName := s.OwnEntry != nil && s.OwnEntry.Alive()
	listsAgent := listsName && s.OwnEntry.Addr == f.Self.In(f.Pool).Advertise

	switch {
	case listsAgent && s.Alive == 1:
		return Judgement{State: cluster.StateWayBack}
	case listsAgent && f.knowsPool(s):
		return Judgement{State: cluster.StateAlias}
	case s.NotConsul:
		return refused(cluster.ReasonNotGossipPort, nil)
	case s.WAN != (f.Pool == cluster.WAN):
		return refused(cluster.ReasonWrongPool, nil)
	case f.Pool == cluster.LAN && s.OtherDatacenter != "":
		return refused(cluster.ReasonWrongDatacenter, nil)
	case listsName && !listsAgent:
		return refused(cluster.ReasonNameConflict, s.OwnEntry)
	case s.idTwin != nil:
		return refused(cluster.ReasonNodeIDConflict, s.idTwin)
	case f.Pool == cluster.WAN && s.OtherDatacenter == "":
		return Judgement{State: cluster.StateWayBack} // Consul adds its own datacenter by itself
	case s.OwnEntry == nil && f.HasLeader() && f.knowsPool(s):
		return Judgement{State: cluster.StateAlias} // to a member that has yet to hear of the agent
	case f.NewsSpreading && f.knowsPool(s):
		return Judgement{State: cluster.StateWaiting} // the news of that join is still spreading
	case f.Unsure():
		return Judgement{State: cluster.StateJoinable} // not a merge; sort holds it back
	case f.established() && !f.AllowMerge && f.isForeign(s):
		return refused(cluster.ReasonWouldMerge, s.Servers[0])
	}
	if server := f.pausedServer(a, s); server != nil {
		return refused(cluster.ReasonServersPaused, server)
	}
	return Judgement{State: cluster.StateJoinable}
}

// sortUnread places an address whose pool could not be read.
func (f *Facts) sortUnread(a cluster.Address, s *Seen) Judgement {
	joinedBefore := f.Memory.enteredUnread[a.AddrPort]
	switch {
	case joinedBefore && len(f.Members.Servers) > 0:
		return Judgement{State: cluster.StateAlias}
	case s.Outcome == cluster.LookUnreached:
		return Judgement{State: cluster.StateUnreachable, Reason: s.Failure.Reason, Cause: s.Failure}
	case s.readFailed() && s.Failure.Reason == cluster.ReasonNotGossipPort:
		return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonNotGossipPort, Cause: s.Failure}
	case f.onOtherPoolsPort(a):
		return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonWrongPool}
	case f.Pool == cluster.WAN && f.anyServerCounts():
		return Judgement{State: cluster.StateWaiting} // or every run would join it again
	case f.HasLeader() && !f.AllowMerge && f.isRaftPeerIP(a.Addr()) && f.matchingMember(a) != nil:
		// A dead peer's IP may be a stranger's by now, and the cluster works without it.
		return Judgement{State: cluster.StateWaiting}
	case joinedBefore || f.AllowMerge || f.Unsure() || !f.established() || f.isRaftPeerIP(a.Addr()):
		return Judgement{State: cluster.StateJoinable}
	}
	return Judgement{State: cluster.StateRefused, Reason: cluster.ReasonUnconfirmed}
}

func (f *Facts) onOtherPoolsPort(a cluster.Address) bool {
	if slices.Contains(f.OtherPorts, a.Port()) {
		return true
	}
	// A server in the pool announces its own WAN port.
	return f.Pool == cluster.LAN && slices.ContainsFunc(f.Members.byIP[a.Addr()], func(m *cluster.Member) bool { return m.WANPort == a.Port() })
}
