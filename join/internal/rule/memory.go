package rule

import (
	"maps"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

const (
	// aliasLifetime spares the servers a state exchange from every watcher in every round.
	aliasLifetime = 5 * time.Minute
	// noticeTime is how soon a watcher notices that its cluster has dropped it, if its interval allows.
	noticeTime = 58 * time.Second
	// closedLifetime spares a server's log the warning that each unwelcome request leaves.
	closedLifetime = time.Minute
	maxLookTime    = 10 * time.Second
)

// maxRemembered bounds each set of addresses, at twice what the targets may give.
const maxRemembered = 20_000

// Memory is what a process carries from one round to the next. Only [Memory.Learn]
// adds to it.
type Memory struct {
	// Interval is the longest rest between rounds. A confirmation must not be reused past the next.
	Interval time.Duration

	// merges were refused as another cluster. They stay refused when the
	// agent's own servers vanish, since those may only be paused.
	merges map[netip.AddrPort]bool
	// listedBeside were listed beside the agent's working cluster, and never
	// looked at because another address matched, or not shown to be that cluster.
	listedBeside map[netip.AddrPort]bool
	// enteredUnread could not be read, and this process had the agent join them.
	enteredUnread map[netip.AddrPort]bool
	aliases       map[netip.AddrPort]time.Time // when each was confirmed
	refusals      map[netip.AddrPort]refusal   // by the agent, in answer to a join
	// closedServers want a certificate on their RPC port that this process lacks.
	closedServers  map[netip.AddrPort]refusal
	lookTimes      map[netip.AddrPort]time.Duration // for addresses where a look has stalled
	confirmation   confirmation
	queriesSettled uint64         // the query clock at the last look at the cluster's view
	queriesSeen    uint64         // and in the last round
	joinedUnder    netip.AddrPort // the leader of the last round, if the agent was joined then
}

// confirmation is what the last look at the cluster's view gave, be it nothing.
type confirmation struct {
	situation  situation
	membership judge.Membership
	catalog    CatalogAnswer
	at         time.Time
	expired    bool
}

type refusal struct {
	cause *report.Error
	at    time.Time
}

// NewMemory remembers nothing yet.
func NewMemory() *Memory {
	return &Memory{
		merges:        map[netip.AddrPort]bool{},
		listedBeside:  map[netip.AddrPort]bool{},
		enteredUnread: map[netip.AddrPort]bool{},
		aliases:       map[netip.AddrPort]time.Time{},
		refusals:      map[netip.AddrPort]refusal{},
		closedServers: map[netip.AddrPort]refusal{},
		lookTimes:     map[netip.AddrPort]time.Duration{},
	}
}

// Learn takes in a round's joins, and what a decision made of its addresses.
func (m *Memory) Learn(f *Facts, d Decision, now time.Time) {
	if f.RaftAssumed && d.Listing.Membership != Listed {
		m.learnOfListing(f, d, now)
		return // that leader may be gone, and what is refused beside a leader stays refused
	}
	for addr, result := range f.Joins {
		switch cause := result.Failure; {
		case cause == nil && result.Unread:
			m.enteredUnread[addr] = true
		case cause != nil && report.RefusedForGood(cause.Reason):
			m.refusals[addr] = refusal{cause: cause, at: now}
		}
	}
	listedWithCluster := f.HasLeader() && d.Counts.Members+d.Counts.peers > 0
	for i, j := range d.Judged {
		addr := f.Addresses[i].AddrPort
		switch {
		case j.State == report.StateAlias:
			m.forget(addr)
			if s := f.Seen[addr]; s != nil && s.Readable() {
				m.aliases[addr] = now
			}
		case j.State == report.StateMember || j.State == report.StatePeer && f.HasLeader():
			m.forget(addr)
			delete(m.enteredUnread, addr)
		case j.Reason == report.CodeWouldMerge && f.HasLeader() && f.Seen[addr].mayHaveServers():
			m.merges[addr] = true
		case (j.State == report.StateUnchecked || j.Reason == report.CodeUnconfirmed) && listedWithCluster:
			m.listedBeside[addr] = true
		}
	}
	if !f.HasLeader() {
		clear(m.aliases)
	}
	m.learnOfLooks(f, now)
	m.learnOfListing(f, d, now)
	m.trim(f)
}

func (m *Memory) learnOfLooks(f *Facts, now time.Time) {
	// An address keeps its longer time, or one that is always slow would stall in every other round.
	if len(m.lookTimes) > maxRemembered {
		clear(m.lookTimes)
	}
	for addr, s := range f.Seen {
		if s.Outcome == cluster.LookStalled {
			m.lookTimes[addr] = min(2*s.limit, maxLookTime)
		}
	}
	for addr, answer := range f.Asked {
		if answer.Outcome == cluster.RPCFailedTLS {
			m.closedServers[addr] = refusal{cause: report.Fail(report.CodeTLSFailed, "%s", answer.Cause), at: now}
		}
	}
}

func (m *Memory) learnOfListing(f *Facts, d Decision, now time.Time) {
	if f.Self != nil && d.Step == Conclude {
		m.queriesSeen, m.joinedUnder = f.Self.LAN.QueryClock, netip.AddrPort{}
	}
	if d.Verdict.Joined() {
		m.joinedUnder = f.Raft.Leader
	}
	if d.Verdict.Joined() && f.Seen[d.Listing.Witness] != nil {
		m.queriesSettled = f.Self.LAN.QueryClock
	}
	switch {
	case !d.Verdict.Joined(), f.Self == nil, f.catalogListing().Membership == Listed:
		m.confirmation = confirmation{}
	case f.Seen[d.Listing.Witness] != nil:
		m.confirmation = confirmation{situation: f.situation(), membership: d.Listing.Membership, at: now}
		if f.Catalog != nil {
			m.confirmation.catalog = *f.Catalog
		}
	}
}

// recall gives the last look's confirmation, if nothing has changed since.
func (m *Memory) recall(f *Facts) (confirmation, bool) {
	c := m.confirmation
	return c, !c.at.IsZero() && !c.expired && c.situation == f.situation() && (f.Catalog == nil || *f.Catalog == c.catalog)
}

// LookTime gives the time for the next look at an address. Zero is the usual time.
func (m *Memory) LookTime(addr netip.AddrPort) time.Duration { return m.lookTimes[addr] }

func (m *Memory) forget(addr netip.AddrPort) {
	delete(m.merges, addr)
	delete(m.listedBeside, addr)
	delete(m.refusals, addr)
}

// Reconsider forgets which addresses were another cluster, once the agent follows its targets:
// it is free, as after a restart, or it is cut off and told to follow any.
func (m *Memory) Reconsider(f *Facts) {
	if len(m.merges)+len(m.listedBeside) == 0 || f.Self == nil || f.Members == nil || f.Pool == cluster.WAN {
		return
	}
	own := f.ownView(nil)
	if judge.IsFree(own) || judge.LogOf(own).NothingToLose() && f.Follow == policy.FollowAny {
		clear(m.merges)
		clear(m.listedBeside)
	}
}

// ForgetRefusals gives every address a fresh hearing.
func (m *Memory) ForgetRefusals() {
	clear(m.merges)
	clear(m.listedBeside)
	clear(m.aliases)
	clear(m.refusals)
	clear(m.closedServers)
	clear(m.lookTimes)
	m.confirmation = confirmation{}
}

// Expire drops what is due for another look, and the agent's own
// refusals that are older than refusalLifetime.
func (m *Memory) Expire(now time.Time, refusalLifetime time.Duration) {
	maps.DeleteFunc(m.aliases, func(_ netip.AddrPort, at time.Time) bool { return now.Sub(at) >= aliasLifetime })
	maps.DeleteFunc(m.refusals, func(_ netip.AddrPort, r refusal) bool { return now.Sub(r.at) >= refusalLifetime })
	maps.DeleteFunc(m.closedServers, func(_ netip.AddrPort, r refusal) bool { return now.Sub(r.at) >= closedLifetime })
}

// Age marks a confirmation that may no longer be reused.
func (m *Memory) Age(now time.Time) {
	m.confirmation.expired = now.Sub(m.confirmation.at)+m.Interval >= noticeTime
}

// trim drops addresses that the targets no longer give. One that returns may be someone else's by then,
// so it is no alias any more. The refusals go only where the addresses change without end.
func (m *Memory) trim(f *Facts) {
	if f.Incomplete == 0 || len(m.enteredUnread) > maxRemembered {
		keepOnly(f.Addresses, m.enteredUnread)
	}
	for _, set := range []map[netip.AddrPort]bool{m.merges, m.listedBeside} {
		if len(set) > maxRemembered {
			keepOnly(f.Addresses, set)
		}
	}
}

func keepOnly(addresses []cluster.Address, set map[netip.AddrPort]bool) {
	before := maps.Clone(set)
	clear(set)
	for _, a := range addresses {
		if before[a.AddrPort] {
			set[a.AddrPort] = true
		}
	}
}
