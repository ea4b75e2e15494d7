package rule

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Step 4: whether the agent is joined.

// Verdict is how a round ends.
type Verdict struct {
	Reason report.Code
	Basis  Basis
	// ForGood is set when another round would give the same answer.
	ForGood bool
}

// Joined reports whether the verdict is a success.
func (v Verdict) Joined() bool { return v.Basis != NotJoined }

// Basis is the line of the rule that found the agent joined.
type Basis int

// The bases.
const (
	NotJoined Basis = iota
	ByMatch
	ByFormerMember
	BySelf
	ByAllowAlone
)

// Counts sums up a round's addresses.
type Counts struct {
	Self     int
	Members  int // other alive members, and aliases
	Outside  int
	peers    int // Raft peers that are not among those
	former   int // failed or left members
	waysBack int
	unsure   int // held back until this side shows what it is
	fresh    int // not stale

	Refusal        report.Code // the one to report, if any address was refused
	refusedForGood int
}

func (f *Facts) count(judged []Judgement) Counts {
	var t Counts
	for i, j := range judged {
		if !f.Addresses[i].Stale {
			t.fresh++
		}
		switch j.State {
		case report.StateSelf:
			t.Self++
		case report.StateMember, report.StateAlias:
			t.Members++
		case report.StateWayBack:
			t.waysBack++
		case report.StateRefused:
			t.addRefusal(j)
		default:
		}
		if !j.Outside() {
			continue
		}
		t.Outside++
		if j.Reason == report.CodeUnsure {
			t.unsure++
		}
		if j.Peer {
			t.peers++
		}
		if j.Member != nil {
			t.former++
		}
	}
	return t
}

// refusalOrder orders refusals, from those that guard data to those that are a slip in the targets.
var refusalOrder = []report.Code{
	report.CodeWouldMerge, report.CodeSplitBrain, report.CodeServersPaused,
	report.CodeNameConflict, report.CodeNodeIDConflict,
	report.CodeWrongGossipKey, report.CodeWrongDatacenter, report.CodeWANUnavailable, report.CodeWrongPool,
	report.CodeUnconfirmed, report.CodeNotGossipPort,
}

// addRefusal keeps the gravest reason.
func (t *Counts) addRefusal(j Judgement) {
	if t.Refusal == "" || slices.Index(refusalOrder, j.Reason) < slices.Index(refusalOrder, t.Refusal) {
		t.Refusal = j.Reason
	}
	if report.RefusedForGood(j.Reason) && !j.mayPass {
		t.refusedForGood++
	}
}

// hasMatch reports whether any address shows the agent to be in its pool.
func (f *Facts) hasMatch(t Counts) bool {
	return t.Members > 0 || t.peers > 0 && f.HasLeader() && !f.Isolated() || f.anyServerCounts()
}

// anyServerCounts reports whether --require server has found its match.
func (f *Facts) anyServerCounts() bool {
	if f.Require != policy.RequireServer {
		return false
	}
	if f.HasLeader() && (f.Self != nil && !f.Self.IsServer() || f.Self == nil && !f.mayBeSolePeer()) {
		return true // the leader is another server, and no member list is needed to know it
	}
	return f.Members != nil && f.Self != nil && len(f.Members.Servers) > 0
}

func (f *Facts) meetsRequirement(t Counts) bool {
	if f.Require == policy.RequireAll {
		return t.Outside == 0 && f.Incomplete == 0
	}
	return t.Self+t.Members >= int(f.Require)
}

// beforeAnyDial finds what rules a join out, whatever the targets are.
func (f *Facts) beforeAnyDial() (report.Code, bool) {
	switch {
	case f.Self == nil:
		return report.CodeAccessDenied, !f.HasLeader()
	case f.Self.Status == cluster.StatusLeaving || f.Self.Status == cluster.StatusLeft:
		return report.CodeAgentLeft, true
	}
	return report.CodeWANUnavailable, f.Pool == cluster.WAN && !f.Self.WAN.Advertise.IsValid()
}

// judge gives the verdict when nothing is left to join. The first line that fits decides.
func (f *Facts) judge(t Counts, allowAlone bool) Verdict {
	var joined Basis
	led := f.HasLeader() && !f.Isolated()
	switch {
	case t.Members > 0 || f.anyServerCounts():
		joined = ByMatch
	case t.Refusal != "":
	case led && t.former > 0:
		joined = ByFormerMember
	case t.Self > 0 && (led || len(f.Members.Servers) > 0), t.waysBack > 0 && led:
		joined = BySelf
	case f.Require == policy.RequireServer && len(f.Addresses) == 0 && led && len(f.Raft.Peers) == 1:
		joined = BySelf // a cluster of one has no other server, and no target says that it should
	case t.Self > 0 && allowAlone:
		joined = ByAllowAlone
	}

	switch {
	case joined == ByAllowAlone && f.meetsRequirement(t):
		return Verdict{Reason: report.CodeAloneAllowed, Basis: joined}
	case joined != NotJoined && f.meetsRequirement(t):
		return Verdict{Reason: report.CodeJoined, Basis: joined}
	case t.Refusal != "":
		return Verdict{Reason: t.Refusal, ForGood: t.refusedForGood == t.Outside}
	case joined != NotJoined:
		return Verdict{Reason: report.CodeRequireUnmet}
	case f.Members.Filtered && !f.Unsure():
		return Verdict{Reason: report.CodeMembersFiltered}
	case t.fresh == 0:
		return Verdict{Reason: report.CodeUnresolved}
	case f.Unsure() || t.unsure > 0:
		return Verdict{Reason: report.CodeUnsure}
	}
	return Verdict{Reason: report.CodeNotJoined}
}
