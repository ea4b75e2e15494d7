package rule

import (
	"maps"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// aliasLifetime spares the servers a state exchange from every watcher in
// every round, where the only target is a load balancer.
const aliasLifetime = 5 * time.Minute

// maxRemembered bounds each set of addresses, at twice what the targets may give.
const maxRemembered = 20_000

// Memory is what a process carries from one round to the next. Only [Memory.Learn]
// adds to it.
type Memory struct {
	// merges were refused as another cluster. They stay refused when the
	// agent's own servers vanish, since those may only be paused.
	merges map[netip.AddrPort]bool
	// listedBeside were listed beside the agent's working cluster, and never
	// looked at because another address matched.
	listedBeside map[netip.AddrPort]bool
	// enteredUnread could not be read, and this process had the agent join them.
	enteredUnread map[netip.AddrPort]bool
	aliases       map[netip.AddrPort]time.Time // when each was confirmed
	refusals      map[netip.AddrPort]refusal   // by the agent, in answer to a join
}

type refusal struct {
	cause *cluster.Failure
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
	}
}

// Learn takes in a round's joins, and what a decision made of its addresses.
func (m *Memory) Learn(f *Facts, d Decision, now time.Time) {
	for addr, result := range f.Joins {
		switch cause := result.Failure; {
		case cause == nil && result.Unread:
			m.enteredUnread[addr] = true
		case cause != nil && cluster.RefusedForGood(cause.Reason):
			m.refusals[addr] = refusal{cause: cause, at: now}
		}
	}
	listedWithCluster := f.HasLeader() && d.Counts.Members+d.Counts.peers > 0
	for i, j := range d.Judged {
		addr := f.Addresses[i].AddrPort
		switch {
		case j.State == cluster.StateAlias:
			m.forget(addr)
			if s := f.Seen[addr]; s != nil && s.Readable() {
				m.aliases[addr] = now
			}
		case j.State == cluster.StateMember || j.State == cluster.StatePeer && f.HasLeader():
			m.forget(addr)
			delete(m.enteredUnread, addr)
		case j.Reason == cluster.ReasonWouldMerge:
			m.merges[addr] = true
		case j.State == cluster.StateUnchecked && listedWithCluster:
			m.listedBeside[addr] = true
		}
	}
	if !f.HasLeader() {
		clear(m.aliases)
	}
	m.trim(f.Addresses)
}

func (m *Memory) forget(addr netip.AddrPort) {
	delete(m.merges, addr)
	delete(m.listedBeside, addr)
	delete(m.refusals, addr)
}

// ForgetRefusals gives every address a fresh hearing.
func (m *Memory) ForgetRefusals() {
	clear(m.merges)
	clear(m.listedBeside)
	clear(m.aliases)
	clear(m.refusals)
}

// Expire drops the aliases that are due for another look, and the agent's own
// refusals that are older than refusalLifetime.
func (m *Memory) Expire(now time.Time, refusalLifetime time.Duration) {
	maps.DeleteFunc(m.aliases, func(_ netip.AddrPort, at time.Time) bool { return now.Sub(at) >= aliasLifetime })
	maps.DeleteFunc(m.refusals, func(_ netip.AddrPort, r refusal) bool { return now.Sub(r.at) >= refusalLifetime })
}

// trim bounds the sets where the targets' addresses change without end.
func (m *Memory) trim(current []cluster.Address) {
	for _, set := range []map[netip.AddrPort]bool{m.merges, m.listedBeside, m.enteredUnread} {
		if len(set) <= maxRemembered {
			continue
		}
		before := maps.Clone(set)
		clear(set)
		for _, a := range current {
			if before[a.AddrPort] {
				set[a.AddrPort] = true
			}
		}
	}
}
