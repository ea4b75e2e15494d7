package join

import (
	"maps"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/discover"
)

// aliasLifetime spares the servers a state exchange from every watcher in
// every round, where the only target is a load balancer.
const aliasLifetime = 5 * time.Minute

// memory is what a process carries from one round to the next.
type memory struct {
	// merges were refused as another cluster. They stay refused when the
	// agent's own servers vanish, since those may only be paused.
	merges map[netip.AddrPort]bool
	// bystanders were listed beside the agent's working cluster, and never
	// looked at because another address matched.
	bystanders map[netip.AddrPort]bool
	// joinedUnread could not be read, and this process had the agent join them.
	joinedUnread map[netip.AddrPort]bool
	aliases      map[netip.AddrPort]time.Time // when each was confirmed
	refusals     map[netip.AddrPort]refusal   // by the agent, in answer to a join
}

type refusal struct {
	cause *Error
	at    time.Time
}

func newMemory() *memory {
	return &memory{
		merges:       map[netip.AddrPort]bool{},
		bystanders:   map[netip.AddrPort]bool{},
		joinedUnread: map[netip.AddrPort]bool{},
		aliases:      map[netip.AddrPort]time.Time{},
		refusals:     map[netip.AddrPort]refusal{},
	}
}

// learn takes in a decision's findings.
func (m *memory) learn(o *observation, d decision, now time.Time) {
	listedWithCluster := o.hasLeader() && d.tally.members+d.tally.peers > 0
	for i, f := range d.findings {
		addr := o.addresses[i].AddrPort
		switch {
		case f.state == StateAlias:
			m.forget(addr)
			if s := o.sights[addr]; s != nil && s.readable() {
				m.aliases[addr] = now
			}
		case f.state == StateMember || f.state == StatePeer && o.hasLeader():
			m.forget(addr)
			delete(m.joinedUnread, addr)
		case f.reason == ReasonWouldMerge:
			m.merges[addr] = true
		case f.state == StateUnchecked && listedWithCluster:
			m.bystanders[addr] = true
		}
	}
	if !o.hasLeader() {
		clear(m.aliases)
	}
	m.trim(o.addresses)
}

func (m *memory) forget(addr netip.AddrPort) {
	delete(m.merges, addr)
	delete(m.bystanders, addr)
	delete(m.refusals, addr)
}

// forgetRefusals gives every address a fresh hearing.
func (m *memory) forgetRefusals() {
	clear(m.merges)
	clear(m.bystanders)
	clear(m.aliases)
	clear(m.refusals)
}

func (m *memory) expireAliases(now time.Time) {
	maps.DeleteFunc(m.aliases, func(_ netip.AddrPort, at time.Time) bool { return now.Sub(at) >= aliasLifetime })
}

func (m *memory) expireRefusals(before time.Time) {
	maps.DeleteFunc(m.refusals, func(_ netip.AddrPort, r refusal) bool { return !r.at.After(before) })
}

// trim bounds the sets where the targets' addresses change without end.
func (m *memory) trim(current []address) {
	for _, set := range []map[netip.AddrPort]bool{m.merges, m.bystanders, m.joinedUnread} {
		if len(set) <= 2*discover.MaxAddresses {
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
