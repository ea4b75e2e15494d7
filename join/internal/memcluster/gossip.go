package memcluster

import (
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	// nameConflictDelay is how long the loser of a name conflict goes on gossiping.
	nameConflictDelay = 3 * time.Second
	// deadNodeMemory is how long gossip keeps a failed node, and its name for its IP.
	deadNodeMemory = 30 * time.Second
)

// entry is what one agent believes of another. The zero value is a stranger.
type entry struct {
	status     cluster.Status
	wrongSince time.Time // since when the status has been out of date
	failedAt   time.Time
	leaving    bool // alive, though the API says otherwise
}

func (e entry) alive() bool { return e.status == cluster.StatusAlive }

var bothPools = []cluster.Pool{cluster.LAN, cluster.WAN}

func (a *Agent) pools() []cluster.Pool {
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
			a.syncClock()
		}
	}
	if !w.spreadAt.IsZero() {
		w.reached(w.spreadAt)
	}
}

// probe marks silent members failed, and reconnects to failed ones that answer.
func (a *Agent) probe(pool cluster.Pool) {
	w := a.world
	for i, other := range w.agents {
		e := &a.lists[pool][i]
		switch {
		case e.alive() && !a.hears(other):
			if w.lasted(&e.wrongSince, w.options.Failure) {
				*e = entry{status: cluster.StatusFailed, failedAt: w.now}
				w.announce()
			}
		case e.alive() && (other.holdsOldAddress(a, pool) || a.hasYetToHearOfAMove(other, pool)):
			if w.lasted(&e.wrongSince, w.options.Reconnect) {
				a.exchange(other, pool) // the regular one, which finds the name free in the end
				w.reached(w.now.Add(1))
			}
		case e.status == cluster.StatusFailed && a.hears(other):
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
func (a *Agent) exchange(other *Agent, pool cluster.Pool) {
	w := a.world
	for i, member := range w.agents {
		for _, side := range [][2]*Agent{{a, other}, {other, a}} {
			teller, hearer := side[0], side[1]
			if teller.lists[pool][i].alive() && (hearer.lists[pool][i].status == 0 || hearer.hears(member)) {
				hearer.learn(member, pool)
			}
		}
	}
	if pool == cluster.LAN {
		raised := a.clock.raised || other.clock.raised
		a.clock.raised, other.clock.raised = raised, raised
		queries := max(a.queries, other.queries)
		a.queries, other.queries = queries, queries
	}
	a.defendName(other, pool)
	other.defendName(a, pool)
	w.announce()
}

// defendName has the pool vote, if the teller has another agent alive under this one's name. It takes a majority.
func (a *Agent) defendName(teller *Agent, pool cluster.Pool) {
	w, twin := a.world, teller.namesake(a, pool)
	if twin == nil || !teller.lists[pool][twin.index].alive() || !twin.gossiping() || !a.gossipEnds.IsZero() {
		return
	}
	vote, lead := a.queries+1, 0
	for i, member := range w.agents {
		isListed := a.lists[pool][i].alive()
		if isListed || member == twin {
			member.queries = max(member.queries, vote)
		}
		switch {
		case !isListed || member == a || !a.hears(member):
		case member.lists[pool][a.index].alive():
			lead++
		default:
			lead--
		}
	}
	if lead <= 0 {
		w.log("%s loses its name to %s", a, twin)
		a.gossipEnds = w.now.Add(nameConflictDelay)
	}
}

// learn lists a member as alive, unless another holds its name.
func (a *Agent) learn(member *Agent, pool cluster.Pool) (news bool) {
	list := a.lists[pool]
	if list[member.index].alive() {
		return false
	}
	if twin := a.namesake(member, pool); twin != nil {
		reserved := twin.IP() != member.IP() && a.remembersDead(list[twin.index])
		if list[twin.index].alive() || reserved {
			return false
		}
		list[twin.index] = entry{}
	}
	list[member.index] = entry{status: cluster.StatusAlive}
	a.metAServer = a.metAServer || pool == cluster.LAN && member.config.Server
	return true
}

func (a *Agent) remembersDead(e entry) bool {
	return e.status == cluster.StatusFailed && a.world.now.Sub(e.failedAt) < deadNodeMemory
}

// holdsOldAddress reports whether a member's name is listed as failed at another IP.
func (a *Agent) holdsOldAddress(member *Agent, pool cluster.Pool) bool {
	if a.lists[pool][member.index].status != 0 {
		return false
	}
	twin := a.namesake(member, pool)
	return twin != nil && twin.IP() != member.IP() && a.lists[pool][twin.index].status == cluster.StatusFailed
}

// hasYetToHearOfAMove reports whether other lists a running member that the agent has at its old address.
func (a *Agent) hasYetToHearOfAMove(other *Agent, pool cluster.Pool) bool {
	for i, member := range a.world.agents {
		if other.lists[pool][i].alive() && a.hears(member) && a.holdsOldAddress(member, pool) {
			return true
		}
	}
	return false
}

// namesake finds another agent that is listed under a member's name.
func (a *Agent) namesake(member *Agent, pool cluster.Pool) *Agent {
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
	w.deliverEvents()
}

func (a *Agent) tell(other *Agent, pool cluster.Pool) (news bool) {
	mine, theirs := a.lists[pool], other.lists[pool]
	for i, member := range a.world.agents {
		if mine[i].alive() && !theirs[i].alive() && other.hears(member) && (member != a || !other.holdsOldAddress(a, pool)) {
			news = other.learn(member, pool) || news
		}
	}
	// Servers that share a LAN pool join each other on the WAN by themselves.
	if pool == cluster.LAN && a.config.Server && other.config.Server {
		news = other.learn(a, cluster.WAN) || news
	}
	return news
}

// members gives a pool's list, with each status as shown has it. Zero leaves a member out.
func (a *Agent) members(pool cluster.Pool, shown func(entry) cluster.Status) []cluster.Member {
	members := make([]cluster.Member, 0, len(a.lists[pool]))
	for i, e := range a.lists[pool] {
		if status := shown(e); status != 0 {
			member := a.world.agents[i].own[pool]
			member.Status = status
			members = append(members, member)
		}
	}
	return members
}

func inTheAPI(e entry) cluster.Status {
	if e.leaving {
		return cluster.StatusLeaving
	}
	return e.status
}

// inGossip soon forgets the dead, though the agent's API lists them for days.
func (a *Agent) inGossip(e entry) cluster.Status {
	if e.alive() || a.remembersDead(e) {
		return e.status
	}
	return 0
}

// departed names the members that gossip has forgotten, as Serf's state does.
func (a *Agent) departed(pool cluster.Pool) (gone []cluster.Member) {
	for i, e := range a.lists[pool] {
		if e.status != 0 && a.inGossip(e) == 0 {
			gone = append(gone, cluster.Member{Name: a.world.agents[i].own[pool].Name, Status: e.status})
		}
	}
	return gone
}
