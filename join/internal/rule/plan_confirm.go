package rule

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// Step 5, for an agent that is joined in its own view.

const (
	// RejoinSpacing is the least time between a join and joining again: news
	// takes time to reach the leader.
	RejoinSpacing = 2 * time.Second
	// settleTime is how long after a join the cluster is asked again before its no counts.
	settleTime = 1500 * time.Millisecond
	// newsLag is the same for a join that somebody else may just have made.
	newsLag = 600 * time.Millisecond
	// The least pauses before asking again. A look costs its target far more.
	catalogPause = 10 * time.Millisecond
	lookPause    = 100 * time.Millisecond
)

// confirm takes the cheapest evidence of the cluster's view: the catalog, or else a look at one member.
func (p planner) confirm(v Verdict, judged []Judgement) Decision {
	if v.Basis == ByAllowAlone || p.Self == nil {
		return concluded(v)
	}
	if p.leadsItself() {
		return Decision{Verdict: v, Listing: Listing{Membership: Listed}}
	}
	earlier, recalled := p.Memory.recall(p.Facts)
	if p.HasLeader() && p.Catalog == nil && !p.OutOfTime && (!recalled || !p.aclsClose(earlier.catalog)) {
		return Decision{Step: ReadCatalog}
	}

	l := p.catalogListing()
	settling := p.SinceJoin < settleTime
	switch {
	case l.Membership == Listed && !p.nameMayBeContested():
		return Decision{Verdict: v, Listing: l}
	case recalled && !settling && l.Membership != Listed:
		return Decision{Verdict: v, Listing: Listing{Membership: earlier.membership}}
	case p.OutOfTime:
	case l.denies() && settling:
		return p.askAgain(l)
	case p.Members == nil:
		return Decision{Step: ReadMembers}
	}

	if p.Members != nil {
		l.Witness = p.witness(judged)
	}
	switch s := p.Seen[l.Witness]; {
	case s == nil && l.Witness.IsValid() && !p.OutOfTime:
		return Decision{Step: Observe, Look: []netip.AddrPort{l.Witness}}
	case s != nil && s.Readable():
		l = p.poolListing(l.Witness)
	case l.Membership == Listed && p.hasJustVoted():
		l.Membership = MembershipUnknown // only a look could tell the winner from the loser
	}
	mayChange := l.ByLook || p.Catalog != nil && p.Catalog.Outcome == CatalogRead
	anotherMayHaveJoined := l.denies() && p.Waited < newsLag && p.SinceJoin > time.Minute
	if l.Membership != Listed && mayChange && !p.OutOfTime && (settling || anotherMayHaveJoined) {
		return p.askAgain(l)
	}
	if l.Membership == MembershipUnknown && p.Doubt.denies() {
		l = p.Doubt
	}
	if l.Membership == MembershipUnknown && p.OutOfTime && !p.WillRetry && p.Seen[l.Witness] == nil {
		// Given the time, ensure might hear a no and join.
		return Decision{Verdict: Verdict{Reason: report.CodeNotJoined}, Listing: Listing{CutShort: true}}
	}
	return p.afterListing(v, l)
}

func (p planner) askAgain(l Listing) Decision {
	pause := max(catalogPause, min(p.SinceJoin, p.Waited)/2)
	if l.ByLook {
		pause = max(lookPause, 2*pause)
	}
	return Decision{Step: ConfirmAgain, Listing: l, Patience: pause}
}

func (p planner) afterListing(v Verdict, l Listing) Decision {
	switch l.Membership {
	case NameTaken:
		return Decision{Verdict: Verdict{Reason: report.CodeNameConflict}, Listing: l}
	case NotListed:
	default:
		return Decision{Verdict: v, Listing: l}
	}
	l.Rejoin = p.rejoin(l.Witness)
	d := Decision{Verdict: Verdict{Reason: report.CodeNotListed}, Listing: l}
	switch {
	case p.OutOfTime:
	case l.Rejoin.needsEvidence():
		return gathering(l.Rejoin)
	case l.Rejoin.State == report.StateJoinable && p.SinceJoin >= RejoinSpacing:
		d.Step, d.Target = Join, l.Witness
	}
	return d
}
