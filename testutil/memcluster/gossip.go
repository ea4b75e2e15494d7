package memcluster

import (
	"strings"
	"time"

	"github.com/consul-join/consul-join/join"
)

// nameConflictDelay is how long the loser of a name conflict goes on gossiping.
const nameConflictDelay = 3 * time.Second

// entry is what one agent believes of another. The zero value is a stranger.
type entry struct {
	status     join.Status
	wrongSince time.Time // since when the status has been out of date
}

func (e entry) alive() bool { return e.status == join.StatusAlive }

var bothPools = []join.Pool{join.LAN, join.WAN}

func (a *Agent) pools() []join.Pool {
	if a.config.Server {
		return bothPools
	}
	return bothPools[:1]
}

func (a *Agent) gossiping() bool {
	return a.process == running && (a.gossipEnds.IsZero() || a.world.now.Before(a.gossipEnds))
}

// reaches reports whether two agents run, with a network between them.
func (a *Agent) reaches(other *Agent) bool {
	return a.process == running && other.process == running && a.zone == other.zone
}

func (a *Agent) hears(other *Agent) bool {
	return a.zone == other.zone && a.gossiping() && other.gossiping()
}

func (w *World) announce() {
	if w.spreadAt.IsZero() {
		w.spreadAt = w.now.Add(w.options.Gossip)
	}
}

func (w *World) stepGossip() {
	if !w.spreadAt.IsZero() && w.reached(w.spreadAt) {
		w.spread()
		w.spreadAt = time.Time{}
	}
	for _, a := range w.agents {
		if !a.gossipEnds.IsZero() {
			w.reached(a.gossipEnds)
		}
		if a.gossiping() {
			for _, pool := range a.pools() {
				a.probe(pool)
			}
		}
	}
	if !w.spreadAt.IsZero() {
		w.reached(w.spreadAt)
	}
}

// probe marks silent members failed, and reconnects to failed ones that answer.
func (a *Agent) probe(pool join.Pool) {
	w := a.world
	for i, other := range w.agents {
		e := &a.lists[pool][i]
		switch {
		case e.alive() && !a.hears(other):
			if w.lasted(&e.wrongSince, w.options.Failure) {
				e.status = join.StatusFailed
				w.announce() // its name is free now
			}
		case e.status == join.StatusFailed && a.hears(other):
			if w.lasted(&e.wrongSince, w.options.Reconnect) {
				w.log("%s reconnects to %s on the %s", a, other, pool)
				a.exchange(other, pool)
				w.reached(w.now.Add(1)) // to probe what was learnt
			}
		default:
			e.wrongSince = time.Time{}
		}
	}
}

// exchange is the state exchange of a join. Each side takes the other's word
// for the members that it does not know.
func (a *Agent) exchange(other *Agent, pool join.Pool) {
	w := a.world
	for i, member := range w.agents {
		for _, side := range [][2]*Agent{{a, other}, {other, a}} {
			teller, hearer := side[0], side[1]
			if teller.lists[pool][i].alive() && (hearer.lists[pool][i].status == 0 || hearer.hears(member)) {
				hearer.learn(member, pool)
			}
		}
	}
	if twin := other.namesake(a, pool); twin != nil && other.lists[pool][twin.index].alive() && twin.gossiping() && a.gossipEnds.IsZero() {
		w.log("%s loses its name to %s", a, twin)
		a.gossipEnds = w.now.Add(nameConflictDelay)
	}
	w.announce()
}

// learn lists a member as alive, unless an alive one has its name.
func (a *Agent) learn(member *Agent, pool join.Pool) (news bool) {
	list := a.lists[pool]
	if list[member.index].alive() {
		return false
	}
	if twin := a.namesake(member, pool); twin != nil {
		if list[twin.index].alive() {
			return false
		}
		list[twin.index] = entry{}
	}
	list[member.index] = entry{status: join.StatusAlive}
	return true
}

// namesake finds another agent that is listed under a member's name.
func (a *Agent) namesake(member *Agent, pool join.Pool) *Agent {
	for i, other := range a.world.agents {
		if a.lists[pool][i].status != 0 && other != member && strings.EqualFold(other.own[pool].Name, member.own[pool].Name) {
			return other
		}
	}
	return nil
}

// spread lets gossip run until nobody has news.
func (w *World) spread() {
	for news := true; news; {
		news = false
		for _, a := range w.agents {
			for _, pool := range a.pools() {
				for i, other := range w.agents {
					if a.lists[pool][i].alive() && other != a && a.hears(other) {
						news = a.tell(other, pool) || news
					}
				}
			}
		}
	}
}

func (a *Agent) tell(other *Agent, pool join.Pool) (news bool) {
	mine, theirs := a.lists[pool], other.lists[pool]
	for i, member := range a.world.agents {
		if mine[i].alive() && !theirs[i].alive() && other.hears(member) {
			news = other.learn(member, pool) || news
		}
	}
	// Servers that share a LAN pool join each other on the WAN by themselves.
	if pool == join.LAN && a.config.Server && other.config.Server {
		news = other.learn(a, join.WAN) || news
	}
	return news
}

func (a *Agent) members(pool join.Pool) []join.Member {
	members := make([]join.Member, 0, a.listed(pool))
	for i, e := range a.lists[pool] {
		if e.status != 0 {
			member := a.world.agents[i].own[pool]
			member.Status = e.status
			members = append(members, member)
		}
	}
	return members
}

func (a *Agent) listed(pool join.Pool) (count int) {
	for _, e := range a.lists[pool] {
		if e.status != 0 {
			count++
		}
	}
	return count
}
