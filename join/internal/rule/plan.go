package rule

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Step 5: what to do next.

const (
	// lookupHeadStart lets a quick look-up name a Raft peer before the member
	// list is fetched for nothing.
	lookupHeadStart = 100 * time.Millisecond
	// LookupPatience is how long a slow target may hold up a verdict that the
	// other targets can give.
	LookupPatience = time.Second
	// agentStateLifetime is how old the agent's account may be when a join rests on it.
	agentStateLifetime = 250 * time.Millisecond
	// lookShelfLife is the same for the look at the address, which is renewed once.
	lookShelfLife = time.Second
)

// Pace is what the plan knows of time, and of what the round is for.
type Pace struct {
	Waited        time.Duration // since the round began
	AgentStateAge time.Duration // since the agent was last read
	Silence       time.Duration // since any address last answered
	SinceJoin     time.Duration // since this process's last join; very long if it has made none
	// SinceFirstPool is the time since this round first read a pool, or found one that it has no key for.
	SinceFirstPool time.Duration
	Connected      map[netip.AddrPort]bool          // they have answered a dial, and are yet to be read
	LookedAt       map[netip.AddrPort]time.Duration // Waited, when each last answered a look
	Renewed        map[netip.AddrPort]bool          // looked at again for its age
	Resolving      int                              // targets that have not answered yet
	OutOfTime      bool                             // nothing more will be observed
	MayJoin        bool
	WillRetry      bool // another round follows a verdict of not joined
}

// Step is one thing that a round can do.
type Step int

// The steps.
const (
	Conclude Step = iota
	ReadMembers
	ReadAgain    // the agent's whole account
	LookAgain    // at Decision.Target, and at what the servers said
	Observe      // look at Decision.Look, and wait for news
	AskServers   // Decision.Ask, on their RPC ports
	DialSnapshot // look at [Facts.UnseenInSnapshot]
	ReadCatalog
	ConfirmAgain // after Decision.Patience, since the news may still be on its way
	Join
)

// Decision is a verdict, or the next thing to do.
type Decision struct {
	Step     Step
	Look     []netip.AddrPort // for Observe
	LookAll  bool             // every one of them is needed, so don't stop between reads
	Ask      []cluster.Member
	Patience time.Duration  // for Observe: decide again after this long, even without news
	Target   netip.AddrPort // to Join; or, in a verdict, the join that was not made
	Verdict  Verdict        // for Conclude
	Rival    netip.AddrPort // another cluster than Target's, which the targets also name
	Listing  Listing        // the cluster's view, where it was sought
	Judged   []Judgement    // one for each of Facts.Addresses
	Counts   Counts
}

// planner schedules the judgement of one set of facts.
type planner struct {
	*Facts
	Pace
	choice choice
}

// Decide is the join rule.
func Decide(f *Facts, pace Pace) Decision {
	judged := f.judgeAddresses()
	p := planner{f, pace, f.choose(judged)}
	counts := f.count(judged)
	d := p.next(judged, counts)
	if d.Step == Join {
		d = p.beforeJoining(d)
	}
	// A refusal beside a leader is remembered, so that leader must not be from before a slow look-up.
	if d.Step == Conclude && counts.Refusal == report.CodeWouldMerge && f.HasLeader() &&
		pace.AgentStateAge > lookShelfLife && !pace.OutOfTime {
		d = Decision{Step: ReadAgain}
	}
	d.Judged, d.Counts = judged, counts
	if d.Step != ConfirmAgain {
		d.Patience = min(cmp.Or(d.Patience, time.Hour), p.patience())
	}
	return d
}

// DecideThoroughly puts off the verdict until every target is resolved and every address seen.
func DecideThoroughly(f *Facts, pace Pace) Decision {
	d := Decide(f, pace)
	if d.Step == ReadMembers || pace.OutOfTime || f.Self == nil || d.Verdict.Reason == report.CodeWANUnavailable {
		return d
	}
	if f.Members == nil {
		return Decision{Step: ReadMembers}
	}
	var unseen []netip.AddrPort
	for _, a := range f.Addresses {
		if f.Seen[a.AddrPort] == nil && !f.isSelf(a.AddrPort) {
			unseen = append(unseen, a.AddrPort)
		}
	}
	if len(unseen) == 0 && pace.Resolving == 0 {
		if i := slices.IndexFunc(d.Judged, Judgement.needsEvidence); i >= 0 && d.Step == Conclude {
			next := gathering(d.Judged[i])
			next.Patience = time.Hour
			return next
		}
		return d
	}
	return Decision{Step: Observe, Look: unseen, LookAll: true, Patience: planner{Facts: f, Pace: pace}.patience()}
}

// beforeJoining lets a join go ahead only where it may, and on a fresh account:
// a leader may have appeared meanwhile.
func (p planner) beforeJoining(d Decision) Decision {
	switch lookedAt, looked := p.LookedAt[d.Target]; {
	case p.Self.In(p.Pool).ViaMeshGateways:
		d.Step, d.Verdict = Conclude, Verdict{Reason: report.CodeWANUnavailable, ForGood: true}
	case !p.OutOfTime && p.needsSnapshotDialled():
		d = Decision{Step: DialSnapshot}
	case !p.MayJoin:
		d.Step, d.Verdict.Reason = Conclude, cmp.Or(d.Verdict.Reason, report.CodeJoinNeeded)
	case p.OutOfTime:
		d.Step, d.Verdict.Reason = Conclude, report.CodeNotJoined
	case looked && p.Waited-lookedAt > lookShelfLife && !p.Renewed[d.Target]:
		d.Step = LookAgain
	case p.AgentStateAge > agentStateLifetime:
		d.Step = ReadAgain
	}
	return d
}

// patience is how long until the mere passing of time changes the plan.
func (p planner) patience() time.Duration {
	for _, mark := range []time.Duration{lookupHeadStart, LookupPatience} {
		if p.Resolving > 0 && p.Waited < mark {
			return mark - p.Waited
		}
	}
	return time.Hour
}

func (p planner) next(judged []Judgement, t Counts) Decision {
	if refusal, refused := p.beforeAnyDial(); refused {
		return concluded(Verdict{Reason: refusal, ForGood: report.RefusedForGood(refusal)})
	}

	// A leader and a match.
	if p.HasLeader() && p.hasMatch(t) && p.meetsRequirement(t) {
		return p.confirm(Verdict{Reason: report.CodeJoined, Basis: ByMatch}, judged)
	}

	if len(p.Addresses) == 0 && p.Require != policy.RequireServer {
		return p.onceResolved(Verdict{Reason: report.CodeUnresolved})
	}
	if p.Members == nil {
		if p.HasLeader() && p.Resolving > 0 && p.Waited < lookupHeadStart && !p.OutOfTime {
			return Decision{Step: Observe}
		}
		return Decision{Step: ReadMembers}
	}
	if p.Self == nil {
		return p.onceResolved(Verdict{Reason: report.CodeAccessDenied})
	}
	if p.Members.Filtered && t.Outside > 0 && (p.HasLeader() || p.Pool == cluster.WAN) {
		return p.onceResolved(Verdict{Reason: report.CodeMembersFiltered})
	}

	// Look at the outside addresses, and join one that is joinable.
	if d, ok := p.lookOrJoin(judged, t); ok {
		return d
	}

	// Nothing is left to join.
	v := p.judge(t, p.AllowAlone && !p.OutOfTime)
	if v.Joined() && !p.WillRetry && !p.Unsure() && (len(p.unseen(judged)) > 0 || slices.ContainsFunc(judged, Judgement.needsEvidence)) {
		v = Verdict{Reason: report.CodeNotJoined} // time ran out, and a join may yet be needed
	}
	if !v.Joined() {
		if d, due := p.blindJoin(judged); due {
			return d
		}
	}
	if d := p.onceResolved(v); d.Step != Conclude || !v.Joined() {
		return d
	}
	return p.confirm(v, judged)
}

func concluded(v Verdict) Decision { return Decision{Step: Conclude, Verdict: v} }

// onceResolved holds a verdict back while a target that could change it is
// still resolving. A slow target delays neither a match nor the next try at
// the other targets: its answer is kept for the next round.
func (p planner) onceResolved(v Verdict) Decision {
	if p.Resolving == 0 || p.OutOfTime {
		return concluded(v)
	}
	anotherFailed := v.Reason == report.CodeUnresolved && p.Incomplete > p.Resolving
	worthRetrying := v.Reason == report.CodeNotJoined || v.Reason == report.CodeUnsure || anotherFailed
	if p.Waited >= LookupPatience && (v.Basis == ByMatch || p.WillRetry && worthRetrying) {
		return concluded(v)
	}
	return Decision{Step: Observe}
}
