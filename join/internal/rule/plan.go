package rule

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Step 5: what to do next.

const (
	// lookupHeadStart lets a quick look-up name a Raft peer before the member
	// list is fetched for nothing.
	lookupHeadStart = 100 * time.Millisecond
	// LookupPatience is how long a slow target may hold up a verdict that the
	// other targets can give.
	LookupPatience = time.Second
	// accountLifetime is how old the agent's account may be when a join rests on it.
	accountLifetime = 250 * time.Millisecond
	// silenceBeforeBlindJoin is how long this process's dials may veto a join.
	silenceBeforeBlindJoin = 15 * time.Second
)

// Pace is what the plan knows of time, and of what the round is for.
type Pace struct {
	Waited     time.Duration // since the round began
	AccountAge time.Duration // since the agent was last read
	Silence    time.Duration // since any address last answered
	Resolving  int           // targets that have not answered yet
	OutOfTime  bool          // nothing more will be observed
	MayJoin    bool
	WillRetry  bool // another round follows a verdict of not joined
}

// Step is one thing that a round can do.
type Step int

// The steps.
const (
	Conclude Step = iota
	ReadMembers
	ReadAgain // the agent's whole account
	Observe   // look at Decision.Look, and wait for news
	Join
)

// Decision is a verdict, or the next thing to do.
type Decision struct {
	Step     Step
	Look     []netip.AddrPort // for Observe
	LookAll  bool             // every one of them is needed, so don't stop between reads
	Patience time.Duration    // for Observe: decide again after this long, even without news
	Target   netip.AddrPort   // to Join; or, in a verdict, the join that was not made
	Verdict  Verdict          // for Conclude
	Judged   []Judgement      // one for each of Facts.Addresses
	Counts   Counts
}

// planner schedules the judgement of one set of facts.
type planner struct {
	*Facts
	Pace
}

// Decide is the join rule.
func Decide(f *Facts, pace Pace) Decision {
	p := planner{f, pace}
	judged := f.judgeAddresses()
	counts := f.count(judged)
	d := p.next(judged, counts)
	if d.Step == Join {
		d = p.beforeJoining(d)
	}
	d.Judged, d.Counts, d.Patience = judged, counts, p.patience()
	return d
}

// DecideThoroughly puts off the verdict until every target is resolved and every address seen.
func DecideThoroughly(f *Facts, pace Pace) Decision {
	d := Decide(f, pace)
	if d.Step == ReadMembers || pace.OutOfTime || f.Self == nil || d.Verdict.Reason == cluster.ReasonWANUnavailable {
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
		return d
	}
	return Decision{Step: Observe, Look: unseen, LookAll: true, Patience: d.Patience}
}

// beforeJoining lets a join go ahead only where it may, and on a fresh account:
// a leader may have appeared meanwhile.
func (p planner) beforeJoining(d Decision) Decision {
	switch {
	case !p.MayJoin:
		d.Step, d.Verdict.Reason = Conclude, cluster.ReasonJoinNeeded
	case p.OutOfTime:
		d.Step, d.Verdict.Reason = Conclude, cluster.ReasonNotJoined
	case p.AccountAge > accountLifetime:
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
		return concluded(Verdict{Reason: refusal, ForGood: cluster.RefusedForGood(refusal)})
	}

	// A leader and a match.
	if p.HasLeader() && p.hasMatch(t) && p.meetsRequirement(t) {
		return concluded(Verdict{Reason: cluster.ReasonJoined, Basis: ByMatch})
	}

	if len(p.Addresses) == 0 {
		return p.onceResolved(Verdict{Reason: cluster.ReasonUnresolved})
	}
	if p.Members == nil {
		if p.HasLeader() && p.Resolving > 0 && p.Waited < lookupHeadStart && !p.OutOfTime {
			return Decision{Step: Observe}
		}
		return Decision{Step: ReadMembers}
	}
	if p.Self == nil {
		return p.onceResolved(Verdict{Reason: cluster.ReasonAccessDenied})
	}
	if p.Members.Filtered && t.Outside > 0 && (p.HasLeader() || p.Pool == cluster.WAN) {
		return p.onceResolved(Verdict{Reason: cluster.ReasonMembersFiltered})
	}

	// Look at the outside addresses, and join one that is joinable.
	if d, ok := p.lookOrJoin(judged, t); ok {
		return d
	}

	// Nothing is left to join.
	v := p.judge(t, p.AllowAlone && !p.OutOfTime)
	if v.Joined() && !p.WillRetry && !p.Unsure() && len(p.unseen(judged)) > 0 {
		v = Verdict{Reason: cluster.ReasonNotJoined} // time ran out, and a join may yet be needed
	}
	if target, ok := p.blindJoin(judged, v); ok {
		return Decision{Step: Join, Target: target}
	}
	return p.onceResolved(v)
}

func concluded(v Verdict) Decision { return Decision{Step: Conclude, Verdict: v} }

func (p planner) lookOrJoin(judged []Judgement, t Counts) (Decision, bool) {
	if p.Unsure() && p.hasMatch(t) && p.meetsRequirement(t) {
		return Decision{}, false // nothing is joinable, so no look could change the verdict
	}
	unseen := p.unseen(judged)
	looking := Decision{Step: Observe, Look: unseen, LookAll: p.waitsForEveryLook()}

	target, found := p.bestJoinable(judged)
	if !found {
		return looking, len(unseen) > 0 && !p.OutOfTime
	}
	join := Decision{Step: Join, Target: target}
	if p.OutOfTime {
		return join, true
	}

	seen := p.Seen[target]
	// A read that failed may be a stall, which would tie the agent up for 10 s.
	if len(unseen) > 0 && (looking.LookAll || seen.readFailed()) {
		return looking, true
	}
	if p.Resolving > 0 && looking.LookAll && len(seen.Servers) < p.Self.Expect {
		return looking, true // the slow target may be the cluster that already exists
	}
	if former := p.unseenFormerServers(seen); len(former) > 0 {
		return Decision{Step: Observe, Look: former, LookAll: true}, true
	}
	return join, true
}

// waitsForEveryLook reports whether a join could bring new servers together,
// which would found a second cluster beside one that answers later.
func (p planner) waitsForEveryLook() bool {
	if p.Pool == cluster.WAN || len(p.Raft.Peers) > 0 {
		return false
	}
	return p.Self.IsServer() || len(p.Members.Servers) > 0
}

func (p planner) unseen(judged []Judgement) []netip.AddrPort {
	var unseen []netip.AddrPort
	for i, a := range p.Addresses {
		if !judged[i].Outside() || p.Seen[a.AddrPort] != nil {
			continue
		}
		if result, tried := p.Joins[a.AddrPort]; tried && result.Failure == nil {
			return []netip.AddrPort{a.AddrPort} // just joined: if it is an alias now, the rest can be spared
		}
		unseen = append(unseen, a.AddrPort)
	}
	return unseen
}

// bestJoinable picks the pool with the most alive servers.
func (p planner) bestJoinable(judged []Judgement) (best netip.AddrPort, found bool) {
	for i, a := range p.Addresses {
		if judged[i].State == cluster.StateJoinable && (!found || p.Seen[a.AddrPort].outranks(p.Seen[best])) {
			best, found = a.AddrPort, true
		}
	}
	return best, found
}

// blindJoin picks an address for the agent to try although no dial reached
// it: the agent may have routes that this process lacks.
func (p planner) blindJoin(judged []Judgement, v Verdict) (netip.AddrPort, bool) {
	due := p.MayJoin && p.Silence >= silenceBeforeBlindJoin && len(p.Joins) == 0 && !p.OutOfTime
	if !due || v.Joined() || p.established() || p.Unsure() {
		return netip.AddrPort{}, false
	}
	for i, a := range p.Addresses {
		if judged[i].State == cluster.StateUnreachable && !a.Stale && !p.onOtherPoolsPort(a) && !p.Memory.listedBeside[a.AddrPort] {
			return a.AddrPort, true
		}
	}
	return netip.AddrPort{}, false
}

// onceResolved holds a verdict back while a target that could change it is
// still resolving. A slow target delays neither a match nor the next try at
// the other targets: its answer is kept for the next round.
func (p planner) onceResolved(v Verdict) Decision {
	if p.Resolving == 0 || p.OutOfTime {
		return concluded(v)
	}
	worthRetrying := v.Reason == cluster.ReasonNotJoined || v.Reason == cluster.ReasonUnsure || v.Reason == cluster.ReasonUnresolved && p.Incomplete > p.Resolving
	if p.Waited >= LookupPatience && (v.Basis == ByMatch || p.WillRetry && worthRetrying) {
		return concluded(v)
	}
	return Decision{Step: Observe}
}
