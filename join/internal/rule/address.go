package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// Step 3: what each address is.

// Judgement is what the rule makes of one address.
type Judgement struct {
	State      report.State
	Reason     report.Code
	Member     *cluster.Member // the entry of the agent's own list that the address matches
	Peer       bool            // it matches a Raft peer
	Culprit    *cluster.Member // the node behind a refusal
	Cause      *report.Error   // where the words came from a dial, a read or the agent
	BySnapshot bool            // the agent is free, but its Serf snapshot leads to another cluster
	Remembered bool            // the refusal is from an earlier round

	Admission judge.Admission // where the judge was asked
	Rival     netip.AddrPort  // leads to the cluster that was preferred, or that is level with this one

	isOption bool // the judge permits it to a side with nothing to lose
	rank     int  // among those; higher is better
	mayPass  bool // this refusal may end by itself, though its reason usually lasts
	// An address that is waiting may need this evidence.
	ask  []cluster.Member
	look []netip.AddrPort
}

func (j Judgement) ownCluster() bool { return j.Admission == judge.OwnCluster }

func (j Judgement) needsEvidence() bool { return len(j.ask)+len(j.look) > 0 }

// Outside reports whether the address is neither the agent nor a way to another alive member.
func (j Judgement) Outside() bool {
	return j.State != report.StateSelf && j.State != report.StateMember && j.State != report.StateAlias
}

func (f *Facts) judgeAddresses() []Judgement {
	judged := make([]Judgement, len(f.Addresses))
	// A conflict seen at one address holds for the same pool at an unreadable one.
	conflict := false
	for i, a := range f.Addresses {
		judged[i] = f.judgeAddress(a)
		conflict = conflict || judged[i].Reason == report.CodeNameConflict || judged[i].Reason == report.CodeNodeIDConflict
	}
	for i, a := range f.Addresses {
		if conflict && judged[i].State == report.StateJoinable && !f.Seen[a.AddrPort].Readable() {
			judged[i].State = report.StateWaiting
		}
	}
	return judged
}

func (f *Facts) judgeAddress(a cluster.Address) Judgement {
	if f.isSelf(a.AddrPort) {
		return Judgement{State: report.StateSelf}
	}
	member := f.matchingMember(a)
	if member != nil && member.Alive() {
		if f.Pool == cluster.WAN && member.Datacenter == f.Self.Datacenter {
			return Judgement{State: report.StateSelf, Member: member}
		}
		return Judgement{State: report.StateMember, Member: member}
	}

	// Serf can show a running member as leaving for good. Without the key, its open port has to do.
	if s := f.Seen[a.AddrPort]; member != nil && member.Status == cluster.StatusLeaving && s != nil && (f.listsAgent(s) || s.Outcome == cluster.LookKeyless) {
		return Judgement{State: report.StateMember, Member: member}
	}

	j := f.sort(a)
	j.Member, j.Peer = member, f.matchesPeer(a)
	if j.Peer && j.State == report.StateUnchecked {
		j.State = report.StatePeer
	}
	if a.Stale && (j.State == report.StateJoinable || j.State == report.StateRefused || j.needsEvidence()) {
		j = Judgement{State: report.StateWaiting, Reason: report.CodeStale, Member: j.Member, Peer: j.Peer}
	}
	return j
}

// sort places an outside address, by what it showed and what is remembered of it.
func (f *Facts) sort(a cluster.Address) Judgement {
	s := f.Seen[a.AddrPort]
	// The agent may have begun to deny the token since the look was made.
	if s == nil || f.Members == nil || f.Self == nil {
		if _, known := f.Memory.aliases[a.AddrPort]; known && f.HasLeader() {
			return Judgement{State: report.StateAlias}
		}
		return Judgement{State: report.StateUnchecked}
	}

	if !s.Readable() {
		return f.afterJoins(a, f.sortUnread(a, s))
	}
	first := f.sortByPool(a, s)
	j := f.afterJoins(a, first)
	if first.ownCluster() {
		j.Admission = first.Admission
	}
	j.isOption = first.isOption && j.State != report.StateRefused // a failed join does not make the next cluster the best
	return j
}

// afterJoins holds back an address that this process has refused or tried before.
func (f *Facts) afterJoins(a cluster.Address, j Judgement) Judgement {
	stalled := j.Reason == report.CodeNoAnswer
	if j.State != report.StateJoinable && j.State != report.StateUnreachable && !j.needsEvidence() && !stalled {
		return j
	}
	result, tried := f.Joins[a.AddrPort]
	cause := result.Failure
	if refusal, refused := f.Memory.refusals[a.AddrPort]; refused {
		cause = refusal.cause
	}
	// An address can change hands, and a server knows its peers with or without a leader.
	mayProveOwn := j.ownCluster() || len(j.ask) > 0 && (f.HasLeader() || f.Self.IsServer())
	switch {
	case f.Memory.merges[a.AddrPort] && !f.AllowMerge && !mayProveOwn:
		return Judgement{State: report.StateRefused, Reason: report.CodeWouldMerge, Remembered: true}
	case cause != nil && report.KindOf(cause.Reason) == report.Refused:
		return Judgement{State: report.StateRefused, Reason: cause.Reason, Cause: cause}
	case cause != nil:
		return Judgement{State: report.StateUnreachable, Reason: report.CodeJoinFailed, Cause: cause}
	case tried:
		return Judgement{State: report.StateWaiting}
	}
	return j
}

// listsAgent reports whether a pool has the agent's name alive at its address.
func (f *Facts) listsAgent(s *Seen) bool {
	return s.OwnEntry != nil && s.OwnEntry.Alive() && s.OwnEntry.Addr == f.Self.In(f.Pool).Advertise
}

// sortByPool is the table of what an address's own pool can show. The first
// row that fits decides.
func (f *Facts) sortByPool(a cluster.Address, s *Seen) Judgement {
	refusal, refused := f.obstacle(s)
	isAServer := s.Host != nil && s.Host.IsServer() // one that the last join did not bring is worth another
	switch {
	case f.listsAgent(s) && s.Alive == 1:
		return Judgement{State: report.StateWayBack}
	case f.listsAgent(s) && f.knowsPool(s):
		return Judgement{State: report.StateAlias}
	case refused:
		return refusal
	case f.Pool == cluster.WAN && s.OtherDatacenter == "":
		return Judgement{State: report.StateWayBack} // Consul adds its own datacenter by itself
	case f.HasLeader() && f.knowsPool(s):
		return Judgement{State: report.StateAlias} // whether the cluster lists the agent is for step 4
	case f.NewsSpreading && f.knowsPool(s) && !isAServer:
		return Judgement{State: report.StateWaiting} // the news of that join is still spreading
	}
	return f.relate(a, s)
}

// obstacle finds what bars a pool to the agent, whatever their logs are.
func (f *Facts) obstacle(s *Seen) (refusal Judgement, refused bool) {
	reason, culprit := s.Obstacle(f.Self, f.Pool)
	return Judgement{State: report.StateRefused, Reason: reason, Culprit: culprit}, reason != ""
}

// sortUnread places an address whose pool could not be read.
func (f *Facts) sortUnread(a cluster.Address, s *Seen) Judgement {
	hasAServer := len(f.Members.Servers) > 0 || f.HasLeader() && !f.Self.IsServer() // which Serf may show as leaving
	switch {
	case f.Memory.enteredUnread[a.AddrPort] && hasAServer:
		return Judgement{State: report.StateAlias}
	case s.Outcome == cluster.LookUnreached:
		return Judgement{State: report.StateUnreachable, Reason: s.Failure.Reason, Cause: s.Failure}
	case s.Failure != nil && s.Failure.Reason == report.CodeNotGossipPort:
		return Judgement{State: report.StateRefused, Reason: report.CodeNotGossipPort, Cause: s.Failure}
	case s.Outcome == cluster.LookOtherKey && f.HasAgentsKeys:
		return Judgement{State: report.StateRefused, Reason: report.CodeWrongGossipKey, Cause: s.Failure}
	case f.onOtherPoolsPort(a):
		return Judgement{State: report.StateRefused, Reason: report.CodeWrongPool}
	case s.Failure != nil && s.Failure.Reason == report.CodeDialFailed: // it hung up, and would on the agent too
		return Judgement{State: report.StateUnreachable, Reason: s.Failure.Reason, Cause: s.Failure}
	case f.Pool == cluster.WAN && f.anyServerCounts():
		return Judgement{State: report.StateWaiting} // or every run would join it again
	}
	j := f.relate(a, s)
	switch {
	case (j.State == report.StateJoinable || j.Admission == judge.NoReplacement) && s.Outcome == cluster.LookStalled:
		return Judgement{State: report.StateWaiting, Reason: report.CodeNoAnswer} // a stall is no answer
	case j.Reason == report.CodeUnconfirmed && f.HasLeader() && f.isRaftPeerIP(a.Addr()) && f.matchingMember(a) != nil:
		return Judgement{State: report.StateWaiting} // a dead peer, without which the cluster works
	}
	return j
}

func (f *Facts) onOtherPoolsPort(a cluster.Address) bool {
	if slices.Contains(f.OtherPorts, a.Port()) {
		return true
	}
	// A server in the pool announces its own WAN port.
	return f.Pool == cluster.LAN && slices.ContainsFunc(f.Members.byIP[a.Addr()], func(m *cluster.Member) bool { return m.WANPort == a.Port() })
}
