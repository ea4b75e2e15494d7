package join

import (
	"net/netip"
	"time"
)

// The files named rule*.go hold the join rule, which docs/join-rule.md gives
// in the same words. They do no I/O and read no clock.

const (
	// lookupHeadStart lets a quick look-up name a Raft peer before the member
	// list is fetched for nothing.
	lookupHeadStart = 100 * time.Millisecond
	// lookupPatience is how long a slow target may hold up a verdict that the
	// other targets can give.
	lookupPatience = time.Second
	// silenceBeforeBlindJoin is how long this process's dials may veto a join.
	silenceBeforeBlindJoin = 15 * time.Second
)

// observation is everything that a round knows so far.
type observation struct {
	Policy
	view
	memory *memory

	addresses  []address // each once, shuffled
	resolving  int       // targets that have not answered yet
	incomplete int       // targets that gave none, or only some, of their addresses
	otherPorts []uint16  // ports known to belong to the other pool

	sights map[netip.AddrPort]*sight
	joins  map[netip.AddrPort]*Error // made in this round; nil for a success

	waited     time.Duration // since the round began
	silence    time.Duration // since any address last answered
	willRetry  bool          // another round follows a verdict of not joined
	outOfTime  bool          // nothing more will be observed
	justJoined bool          // this process made a join in the last few seconds
}

// address is one place that the targets name.
type address struct {
	netip.AddrPort
	portGiven bool // by the target itself
	stale     bool // from an earlier answer: it may be someone else's by now
}

type step int

const (
	conclude step = iota
	readMembers
	observe // look at decision.look, and wait for news
	joinAddress
)

// decision is a verdict, or the next thing to do.
type decision struct {
	step     step
	look     []netip.AddrPort // for observe
	lookAll  bool             // every one of them is needed, so don't stop between reads
	target   netip.AddrPort   // for joinAddress
	verdict  verdict          // for conclude
	findings []finding        // one for each of observation.addresses
	tally    tally
}

type verdict struct {
	reason Reason
	ground ground
	// forGood is set when another round would give the same answer.
	forGood bool
}

// ground is the line of the rule that found the agent joined.
type ground int

const (
	notJoined ground = iota
	byMatch
	byFormerMember
	bySelf
	byAllowAlone
)

// decide is the join rule.
func decide(o *observation) decision {
	findings := o.findings()
	t := o.count(findings)
	d := o.next(findings, t)
	d.findings, d.tally = findings, t
	return d
}

func (o *observation) next(findings []finding, t tally) decision {
	if refusal, refused := o.beforeAnyDial(); refused {
		return concluded(verdict{reason: refusal, forGood: refusal.isForGood()})
	}

	// Step 1: a leader and a match.
	if o.hasLeader() && o.hasMatch(t) && o.meetsRequirement(t) {
		return concluded(verdict{reason: ReasonJoined, ground: byMatch})
	}

	if len(o.addresses) == 0 {
		return o.onceResolved(verdict{reason: ReasonUnresolved})
	}
	if o.roster == nil {
		if o.hasLeader() && o.resolving > 0 && o.waited < lookupHeadStart && !o.outOfTime {
			return decision{step: observe}
		}
		return decision{step: readMembers}
	}
	if o.self == nil {
		return o.onceResolved(verdict{reason: ReasonAccessDenied})
	}
	if o.roster.filtered && t.outside > 0 && (o.hasLeader() || o.Pool == WAN) {
		return o.onceResolved(verdict{reason: ReasonMembersFiltered})
	}

	// Step 2: look at the outside addresses, and join one that is joinable.
	if d, ok := o.lookOrJoin(findings, t); ok {
		return d
	}

	// Step 3: nothing is left to join.
	v := o.judge(t)
	if v.ground != notJoined && !o.willRetry && !o.unsure() && len(o.unseen(findings)) > 0 {
		v = verdict{reason: ReasonNotJoined} // time ran out, and a join may yet be needed
	}
	if target, ok := o.blindJoin(findings, v); ok {
		return decision{step: joinAddress, target: target}
	}
	return o.onceResolved(v)
}

func concluded(v verdict) decision { return decision{step: conclude, verdict: v} }

// beforeAnyDial finds what rules a join out, whatever the targets are.
func (o *observation) beforeAnyDial() (Reason, bool) {
	switch {
	case o.self == nil:
		return ReasonAccessDenied, !o.hasLeader()
	case o.self.Status == StatusLeaving || o.self.Status == StatusLeft:
		return ReasonAgentLeft, true
	}
	return ReasonWANUnavailable, o.Pool == WAN && !o.self.WAN.Advertise.IsValid()
}

func (o *observation) lookOrJoin(findings []finding, t tally) (decision, bool) {
	if o.unsure() && o.hasMatch(t) && o.meetsRequirement(t) {
		return decision{}, false // nothing is joinable, so no look could change the verdict
	}
	unseen := o.unseen(findings)
	looking := decision{step: observe, look: unseen, lookAll: o.waitsForEveryLook()}

	target, found := o.bestJoinable(findings)
	if !found {
		return looking, len(unseen) > 0 && !o.outOfTime
	}
	join := decision{step: joinAddress, target: target}
	if o.outOfTime {
		return join, true
	}

	seen := o.sights[target]
	// A read that failed may be a stall, which would tie the agent up for 10 s.
	if len(unseen) > 0 && (looking.lookAll || seen.readFailed()) {
		return looking, true
	}
	if o.resolving > 0 && looking.lookAll && len(seen.servers) < o.self.Expect {
		return looking, true // the slow target may be the cluster that already exists
	}
	if former := o.unseenFormerServers(seen); len(former) > 0 {
		return decision{step: observe, look: former, lookAll: true}, true
	}
	return join, true
}

// waitsForEveryLook reports whether a join could bring new servers together,
// which would found a second cluster beside one that answers later.
func (o *observation) waitsForEveryLook() bool {
	if o.Pool == WAN || len(o.raft.Peers) > 0 {
		return false
	}
	return o.self.isServer() || len(o.roster.servers) > 0
}

func (o *observation) unseen(findings []finding) []netip.AddrPort {
	var unseen []netip.AddrPort
	for i, a := range o.addresses {
		if !findings[i].outside() || o.sights[a.AddrPort] != nil {
			continue
		}
		if cause, tried := o.joins[a.AddrPort]; tried && cause == nil {
			return []netip.AddrPort{a.AddrPort} // just joined: if it is an alias now, the rest can be spared
		}
		unseen = append(unseen, a.AddrPort)
	}
	return unseen
}

// bestJoinable picks the pool with the most alive servers.
func (o *observation) bestJoinable(findings []finding) (best netip.AddrPort, found bool) {
	for i, a := range o.addresses {
		if findings[i].state == StateJoinable && (!found || o.sights[a.AddrPort].outranks(o.sights[best])) {
			best, found = a.AddrPort, true
		}
	}
	return best, found
}

// judge is step 3. The first line that fits decides.
func (o *observation) judge(t tally) verdict {
	var joined ground
	switch {
	case t.members > 0 || o.anyServerCounts():
		joined = byMatch
	case t.refusal != "":
	case o.hasLeader() && t.former > 0:
		joined = byFormerMember
	case t.self > 0 && (o.hasLeader() || len(o.roster.servers) > 0), t.waysBack > 0 && o.hasLeader():
		joined = bySelf
	case t.self > 0 && o.AllowAlone && !o.outOfTime:
		joined = byAllowAlone
	}

	switch {
	case joined == byAllowAlone && o.meetsRequirement(t):
		return verdict{reason: ReasonAloneAllowed, ground: joined}
	case joined != notJoined && o.meetsRequirement(t):
		return verdict{reason: ReasonJoined, ground: joined}
	case t.refusal != "":
		return verdict{reason: t.refusal, forGood: t.refusedForGood == t.outside}
	case joined != notJoined:
		return verdict{reason: ReasonRequireUnmet}
	case o.roster.filtered && !o.unsure():
		return verdict{reason: ReasonMembersFiltered}
	case t.fresh == 0:
		return verdict{reason: ReasonUnresolved}
	case o.unsure():
		return verdict{reason: ReasonUnsure}
	}
	return verdict{reason: ReasonNotJoined}
}

// blindJoin picks an address for the agent to try although no dial reached
// it: the agent may have routes that this process lacks.
func (o *observation) blindJoin(findings []finding, v verdict) (netip.AddrPort, bool) {
	due := o.silence >= silenceBeforeBlindJoin && len(o.joins) == 0 && !o.outOfTime
	if !due || v.ground != notJoined || o.established() || o.unsure() {
		return netip.AddrPort{}, false
	}
	for i, a := range o.addresses {
		if findings[i].state == StateUnreachable && !a.stale && !o.onOtherPoolsPort(a) && !o.memory.bystanders[a.AddrPort] {
			return a.AddrPort, true
		}
	}
	return netip.AddrPort{}, false
}

// onceResolved holds a verdict back while a target that could change it is
// still resolving. A slow target delays neither a match nor the next try at
// the other targets: its answer is kept for the next round.
func (o *observation) onceResolved(v verdict) decision {
	if o.resolving == 0 || o.outOfTime {
		return concluded(v)
	}
	worthRetrying := v.reason == ReasonNotJoined || v.reason == ReasonUnsure || v.reason == ReasonUnresolved && o.incomplete > 0
	if o.waited >= lookupPatience && (v.ground == byMatch || o.willRetry && worthRetrying) {
		return concluded(v)
	}
	return decision{step: observe}
}
