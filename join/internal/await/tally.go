package await

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	hintOthers = "leave this server running; start or mend those that are named (consul-join doctor, on each, says how)"
	hintTooFew = "a cluster needs three voters to do without one: bring back or add a server, or accept an outage"
)

// tally is a roll call set against the leader's Raft peers.
type tally struct {
	leaderless bool
	// blind is set where the agent lacks some of the leader's log, and so may be wrong about who votes.
	blind bool
	// voters includes, when blind, every peer that may be one.
	voters int
	marks  []mark
}

// mark is the result for one server.
type mark struct {
	name     string
	own      bool // it is the agent
	peer     bool
	well     bool   // it answers, hears from the leader and is level with its log
	whyNotIn string // empty for one that counts
}

// newTally takes the suffrage from peers.
func newTally(r *roll, peers []cluster.RaftPeer) tally {
	t := tally{leaderless: r.leader == nil}
	var current []netip.AddrPort
	if r.leader != nil {
		current = r.leader.progress.Peers
		own := r.find(func(s *server) bool { return s.own })
		t.blind = own != nil && own.progress.Log.Compare(r.leader.progress.Log) < 0 || !sameAddresses(peers, current)
	}

	unlisted := slices.Clone(r.servers)
	for _, addr := range current {
		i := slices.IndexFunc(unlisted, func(s *server) bool { return s.raftAddr == addr })
		if i < 0 {
			i = slices.IndexFunc(unlisted, func(s *server) bool { return s.Alive() && cluster.RPCAddr(&s.Member) == addr })
		}
		s := &server{Member: cluster.Member{Name: addr.String()}, fault: "is not known to this agent"}
		if i >= 0 {
			s = unlisted[i]
			unlisted = slices.Delete(unlisted, i, i+1)
		}
		i = slices.IndexFunc(peers, func(p cluster.RaftPeer) bool { return p.Voter && p.Addr == addr })
		votes := i >= 0 && peers[i].ID == s.ID
		if i >= 0 || t.blind {
			t.voters++
		}
		m := mark{name: s.Name, own: s.own, peer: true, well: s.fault == "", whyNotIn: s.fault}
		switch {
		case votes || !m.well:
		case s.ReadReplica:
			m.whyNotIn = "is a read replica"
		case t.blind:
			m.whyNotIn = "is not known to vote"
		default:
			m.whyNotIn = "does not vote yet"
		}
		t.marks = append(t.marks, m)
	}
	for _, s := range unlisted {
		why := "is not a Raft peer"
		if t.leaderless {
			why = cmp.Or(s.fault, "has no leader that answers")
		} else if !s.Alive() {
			why = cmp.Or(s.fault, why)
		}
		t.marks = append(t.marks, mark{name: s.Name, own: s.own, whyNotIn: why})
	}
	slices.SortFunc(t.marks, func(a, b mark) int { return cmp.Compare(a.name, b.name) })
	return t
}

func sameAddresses(peers []cluster.RaftPeer, addrs []netip.AddrPort) bool {
	return len(peers) == len(addrs) &&
		!slices.ContainsFunc(peers, func(p cluster.RaftPeer) bool { return !slices.Contains(addrs, p.Addr) })
}

// count gives the number of the chosen servers that count, and why each of the rest does not.
func (t tally) count(chosen func(mark) bool) (counted int, faults []string) {
	for _, m := range t.marks {
		switch {
		case !chosen(m):
		case m.whyNotIn == "":
			counted++
		default:
			faults = append(faults, m.name+" "+m.whyNotIn)
		}
	}
	return counted, faults
}

const blindWords = "this agent lacks some of the leader's log, so it can't tell who votes"

// explained puts the reasons for a part of a condition in brackets after it.
func explained(what string, reasons ...string) string {
	return what + " (" + strings.Join(reasons, "; ") + ")"
}

func (t tally) checkVoters(want int, parts *conditionParts) {
	have, faults := t.count(func(mark) bool { return true })
	wanted := cluster.Count(want, "voter", "voters")
	switch {
	case t.leaderless:
		parts.add(false, explained(wanted, "there is no leader to count them"))
	case t.blind:
		parts.add(false, explained(wanted, blindWords))
	case have < want:
		parts.add(false, explained("more voters", slices.Insert(faults, 0, fmt.Sprintf("%d of %d voters", have, want))...))
	default:
		parts.addCount(have, want, "voters")
	}
}

func (t tally) checkCaughtUp(name string, parts *conditionParts) {
	have, faults := t.count(func(m mark) bool { return m.own })
	if have == 1 && !t.blind {
		parts.add(true, name+" as a voter that is level with the leader")
		return
	}
	if len(faults) == 0 {
		faults = []string{blindWords}
	}
	parts.add(false, explained(name+" to catch up", faults...))
	parts.hint = cmp.Or(parts.hint, "a new server needs some seconds to vote; if this lasts, run consul-join doctor")
}

func (t tally) checkSafeToStop(name string, parts *conditionParts) {
	have, faults := t.count(func(m mark) bool { return !m.own })
	quorum := t.voters/2 + 1
	safe := !t.leaderless && have >= quorum
	ownPeer := slices.ContainsFunc(t.marks, func(m mark) bool { return m.own && m.peer })
	if t.blind {
		// A server that lags is the one that most needs a restart. The changes that it has missed were
		// agreed without it, so those who agreed them still make a quorum, if none of them is amiss.
		amiss := slices.ContainsFunc(t.marks, func(m mark) bool { return !m.own && m.peer && !m.well })
		safe = !amiss && (safe || !ownPeer)
	}

	what := "a quorum without " + name
	score := fmt.Sprintf("it takes %d of %s, and %s", quorum, cluster.Count(t.voters, "voter", "voters"),
		cluster.Count(have, "other counts", "others count"))
	hint := hintOthers
	switch {
	case safe && t.blind:
		parts.add(true, explained(what, "every other Raft peer is level with the leader"))
		return
	case safe:
		parts.add(true, explained(what, score))
		return
	case t.leaderless:
		score = "there is no leader"
	case t.blind:
		score = blindWords
	case ownPeer && t.voters < 3:
		hint = hintTooFew
	}
	parts.add(false, explained(what, slices.Insert(faults, 0, score)...))
	parts.hint = hint
}
