package rule

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// Seen is what a look at one address showed. It is a digest, so that many
// looks at a large pool stay small.
type Seen struct {
	Outcome cluster.LookOutcome
	Failure *report.Error
	limit   time.Duration // that the read had

	judge.Summary
	Servers    []cluster.Member // alive, apart from the agent's own entry
	members    []cluster.Member // every server, and a few of the others
	eventClock uint64
}

// othersKept bounds each kind of member that is no server: those that the agent knows, and the rest.
const othersKept = 16

// Readable reports whether the pool was read.
func (s *Seen) Readable() bool { return s.Outcome == cluster.LookRead }

// IsNew reports whether the pool has never had a leader, as far as its event clock shows.
func (s *Seen) IsNew() bool { return s.eventClock == 1 }

// showsACluster reports whether the pool has servers, and has had a leader.
func (s *Seen) showsACluster() bool { return len(s.Servers) > 0 && !s.IsNew() }

func (s *Seen) mayHaveServers() bool { return len(s.Servers) > 0 || !s.Readable() }

func (s *Seen) wantsKey() bool {
	return s.Outcome == cluster.LookKeyless || s.Outcome == cluster.LookOtherKey
}

// Record keeps what the rule needs from a look.
func (f *Facts) Record(look cluster.Look) {
	s := &Seen{Outcome: look.Outcome, Failure: look.Failure, limit: look.Limit, eventClock: look.EventClock}
	f.Seen[look.Addr] = s
	if !s.Readable() {
		return
	}
	s.Summary = judge.Summarize(look, f.Self, f.Pool)
	type kind struct{ known, alive bool }
	kept, ownName := map[kind]int{}, f.Self.NameIn(f.Pool)
	for _, list := range [][]cluster.Member{look.Members, look.Departed} {
		for i := range list {
			m := &list[i]
			k := kind{m.Name == ownName || f.recalls(m) != nil, m.Alive()}
			if !m.IsServer() {
				kept[k]++
			}
			if m.IsServer() || !s.OtherSubpool && (m.Name == ownName || kept[k] <= othersKept) {
				s.members = append(s.members, *m)
			}
			if m.IsServer() && m.Alive() && !judge.HasName(m, ownName) {
				s.Servers = append(s.Servers, *m)
			}
			if m.Alive() && !f.HasLeader() {
				f.noteListing(m.Addr, look.Addr)
			}
		}
	}
}

func (f *Facts) noteListing(member, lister netip.AddrPort) {
	if f.listedAt == nil {
		f.listedAt = map[netip.AddrPort]netip.AddrPort{}
	}
	f.listedAt[member] = lister
}

// recalls gives the entry that the agent's own list has for a member, or nil.
func (f *Facts) recalls(m *cluster.Member) *cluster.Member {
	if own := f.Members.named(m.Name); own != nil && (own.ID == m.ID || m.ID == "") {
		return own
	}
	return nil
}
