package judge

import (
	"cmp"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Viewer is a pool, with whatever its caller keeps beside the view of it.
type Viewer interface{ View() cluster.View }

// Cluster is pools that are the same cluster.
type Cluster[P Viewer] []P

// Clusters groups pools. One that is related to two clusters does not make them one.
func Clusters[P Viewer](pools []P) (clusters []Cluster[P]) {
	for _, pool := range pools {
		own := Cluster[P]{pool}
		clusters = slices.DeleteFunc(clusters, func(other Cluster[P]) bool {
			same := own.Compare(other) == Same
			if same {
				own = append(other, own...)
			}
			return same
		})
		clusters = append(clusters, own)
	}
	return clusters
}

// Compare is [Compare] for all the pools of both.
func (c Cluster[P]) Compare(other Cluster[P]) Relation {
	closest, farthest := CantTell, CantTell
	for _, pool := range other {
		relation := c.CompareView(pool.View())
		closest, farthest = min(closest, relation), max(farthest, relation)
	}
	return settle(closest, farthest)
}

// CompareView is [Compare] for all of the cluster's pools.
func (c Cluster[P]) CompareView(v cluster.View) Relation {
	closest, farthest := CantTell, CantTell
	for _, pool := range c {
		relation := Compare(pool.View(), v)
		closest, farthest = min(closest, relation), max(farthest, relation)
	}
	return settle(closest, farthest)
}

// settle lets a tie between two pools outweigh all but proof against another two.
func settle(closest, farthest Relation) Relation {
	if closest == Same && farthest != Proved {
		return Same
	}
	return farthest
}

// WouldFound reports whether an agent without a log would found a Raft, by bringing these new pools together.
func WouldFound[P Viewer](self cluster.Member, pools []P) bool {
	servers := runningServers(cluster.View{Members: []cluster.Member{self}})
	for _, pool := range pools {
		// Consul founds nothing with a server that it can't ask.
		for _, server := range reachableServers(pool.View()) {
			if server.Name != self.Name {
				servers = append(servers, server)
			}
		}
	}
	return CanElect(servers) && (self.IsServer() || len(pools) > 1)
}

// MayHoldLog reports whether a pool of the cluster holds one, or has had a leader and can't be asked.
func (c Cluster[P]) MayHoldLog() bool { return c.weight() >= mayHoldLog }

// weight orders what a side with nothing to lose may join.
type weight int

const (
	noServers weight = iota
	noLog
	mayHoldLog
	holdsLog
)

func (c Cluster[P]) weight() (w weight) {
	for _, pool := range c {
		switch v := pool.View(); {
		case LogOf(v) == LogHeld, worksByItself(v):
			return holdsLog
		case len(runningServers(v)) == 0:
		case LogOf(v) == LogUnknown && v.EventClock != 1:
			w = mayHoldLog
		default:
			w = max(w, noLog)
		}
	}
	return w
}

// Choose orders the clusters for a side with nothing to lose, the best first, in
// the same way in every run: a log before none, and then by how many of its
// addresses lead there. tied is the index of another cluster that is level with the best, or zero.
func Choose[P Viewer](clusters []Cluster[P], votes func(P) int) (tied int) {
	type rank struct {
		weight         weight
		votes, servers int
		lastID         string
	}
	rankOf := func(c Cluster[P]) rank {
		r := rank{weight: c.weight()}
		for _, pool := range c {
			ids := idsOf(runningServers(pool.View()))
			r.servers += len(ids)
			if r.weight >= mayHoldLog {
				r.votes += votes(pool)
			}
			r.lastID = slices.Max(append(ids, r.lastID))
		}
		return r
	}
	slices.SortStableFunc(clusters, func(one, other Cluster[P]) int {
		a, b := rankOf(other), rankOf(one)
		return cmp.Or(cmp.Compare(a.weight, b.weight), a.votes-b.votes, a.servers-b.servers, cmp.Compare(a.lastID, b.lastID))
	})
	for i := 1; i < len(clusters); i++ {
		if rankOf(clusters[i]).votes == rankOf(clusters[0]).votes && clusters[0].Compare(clusters[i]) >= Another {
			return i
		}
	}
	return 0
}

// Disagrees reports whether two servers of one pool have lists of peers that are mostly different.
func Disagrees(v cluster.View) bool {
	logs := logsOf(v)
	return slices.ContainsFunc(logs, func(l RaftView) bool {
		return 2*shared(l.Peers, logs[0].Peers) <= min(len(l.Peers), len(logs[0].Peers))
	})
}

// Rafts gives one word for each Raft cluster that a single pool is proved to hold.
// A server that runs with bootstrap set has elected itself, unless another has it as a peer.
func Rafts(v cluster.View) (rafts []cluster.Raft) {
	logs, listed := logsOf(v), rpcAddrs(where(v, (*cluster.Member).IsServer))
	// A stranger at the IP of a server that has just died answers with peers that the pool has never had.
	isForeign := func(l RaftView) bool { return 2*shared(l.Peers, listed) < len(l.Peers) }
	if !v.Partial && !all(logs, isForeign) {
		logs = slices.DeleteFunc(logs, isForeign)
	}
	selfElected := cluster.Where(reachableServers(v), func(m cluster.Member) bool {
		return m.Bootstrap && (answerOf(v, m) != nil || len(v.Answers) == 0)
	})
	for i, addr := range rpcAddrs(selfElected) {
		if len(selfElected) > 1 && !slices.Contains(peerAddrs(v), addr) {
			logs = append(logs, RaftView{cluster.Raft{Leader: addr, Peers: rpcAddrs(selfElected[i : i+1])}, &selfElected[i]})
		}
	}
	slices.SortStableFunc(logs, ByAuthority)
	var sides []cluster.View
	for _, l := range logs {
		side := cluster.View{Status: &l.Raft}
		if l.Server != nil {
			side = cluster.View{Answers: []cluster.ServerAnswer{{Server: *l.Server, Outcome: cluster.RPCAnswered, Raft: l.Raft}}}
		}
		if all(sides, func(other cluster.View) bool { return Compare(side, other) == Proved }) {
			sides, rafts = append(sides, side), append(rafts, l.Raft)
		}
	}
	return rafts
}

// WasCut reports whether one of the cluster's pools has seen another go, as the sides of a partition have.
func (c Cluster[P]) WasCut() bool {
	for i, pool := range c {
		for _, other := range c[:i] {
			if a, b := pool.View(), other.View(); listsAsGone(a, b) || listsAsGone(b, a) {
				return true
			}
		}
	}
	return false
}
