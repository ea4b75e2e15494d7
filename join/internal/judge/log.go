// Package judge makes the decisions that every command must make alike: whether a pool
// holds a Raft log ([LogOf]), whether two pools are one cluster ([Compare]), whether an agent
// may enter a pool ([Admit]), whether a cluster lists it, and who leads with what quorum.
// It does no I/O and reads no clock. docs/join-rule.md gives its tables in words.
package judge

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Log is what one side of a join has to lose.
type Log int

// The kinds of side.
const (
	LogUnknown Log = iota
	LogNone        // new: the pool has never had a leader
	LogGone        // it has had one, and no alive server holds a log now
	LogHeld        // an alive server has Raft peers
)

// NothingToLose reports whether it is known that no alive server holds a log.
func (l Log) NothingToLose() bool { return l == LogNone || l == LogGone }

// maxServersAsked is more than any Raft has.
const maxServersAsked = 16

// LogOf goes by the servers' own answers. The event clock only tells a new pool from
// one that has lost its servers, since a graceful leave resets it and keeps the log.
func LogOf(v cluster.View) Log {
	saysNone := func(server cluster.Member) bool { return saysItHasNoLog(v, server) }
	switch {
	case len(logsOf(v)) > 0:
		return LogHeld
	case v.Partial || !all(runningServers(v), saysNone):
		return LogUnknown
	case v.EventClock == 1 && !mayHaveLostALog(v):
		return LogNone
	}
	return LogGone
}

// mayHaveLostALog sees past a clock that a restart has reset, or that lags by its half minute.
func mayHaveLostALog(v cluster.View) bool {
	return slices.ContainsFunc(v.Members, func(m cluster.Member) bool {
		return m.Status == cluster.StatusFailed && (m.IsServer() || m.ID == "")
	})
}

// Unasked lists the servers whose answers could change what is known of a view. One whose
// question was cut short is asked again only while no other has shown a log: it is most often dead.
func Unasked(v cluster.View) []cluster.Member {
	hasShownALog := slices.ContainsFunc(logsOf(v), func(l RaftView) bool { return l.Server != nil })
	return cluster.Where(cluster.First(maxServersAsked, runningServers(v)), func(server cluster.Member) bool {
		answer := answerOf(v, server)
		return answer == nil || answer.Outcome == cluster.RPCUntried && !hasShownALog
	})
}

// CanElect reports whether the servers are enough for one of them to found a Raft.
func CanElect(servers []cluster.Member) bool {
	voters := 0
	for _, server := range servers {
		if !server.ReadReplica {
			voters++
		}
	}
	return slices.ContainsFunc(servers, func(m cluster.Member) bool {
		return m.Bootstrap || m.Expect > 0 && voters >= m.Expect
	})
}

// worksByItself reports whether a pool is a cluster by itself: it has a leader or,
// where no server will say, it has had one and has all the servers that it expects.
func worksByItself(v cluster.View) bool {
	return !v.Partial && (leaderOf(v) != nil ||
		LogOf(v) == LogUnknown && v.EventClock > 1 && CanElect(reachableServers(v)))
}

// reachableServers leaves out those whose RPC port is silent: gossip lists a dead server for a while.
func reachableServers(v cluster.View) []cluster.Member {
	return slices.DeleteFunc(runningServers(v), func(server cluster.Member) bool {
		a := answerOf(v, server)
		return a != nil && (a.Outcome == cluster.RPCUnreachable || a.Outcome == cluster.RPCUntried)
	})
}

// logsOf gives the words of those of a pool's servers that hold a log.
func logsOf(v cluster.View) []RaftView {
	return slices.DeleteFunc(RaftViews(v.Answers, v.Status), func(l RaftView) bool {
		return !l.holdsLog() || l.Server != nil && isFromAReusedIP(v, l)
	})
}

// isFromAReusedIP finds a stranger's answer at the address of a server that has died, and is still listed as alive.
// It names a leader, and neither that nor its other peers are among the pool's other servers.
func isFromAReusedIP(v cluster.View, answer RaftView) bool {
	others := where(v, func(m *cluster.Member) bool { return m.IsServer() && m.Addr != answer.Server.Addr })
	isFollower := answer.Leader.IsValid() && !answer.Leads()
	if v.Partial || !isFollower || shared(rpcAddrs(others), answer.Peers) > 0 {
		return false
	}
	return slices.ContainsFunc(others, func(m cluster.Member) bool { return runs(&m) && !saysItHasNoLog(v, m) })
}

// LacksALeader reports whether a pool has servers, and they are not known to follow a leader.
func LacksALeader(v cluster.View) bool {
	isLeaderless := func(l RaftView) bool { return !l.Leader.IsValid() }
	return len(runningServers(v)) > 0 && (leaderOf(v) == nil || slices.ContainsFunc(logsOf(v), isLeaderless))
}

// leaderOf gives the leader's own word if there is one, or else a follower's.
func leaderOf(v cluster.View) (found *RaftView) {
	for _, l := range logsOf(v) {
		if l.Leader.IsValid() && (found == nil || l.Leads()) {
			found = &l
		}
	}
	return found
}

func answerOf(v cluster.View, server cluster.Member) *cluster.ServerAnswer {
	for i := range v.Answers {
		if a := &v.Answers[i]; a.Server.Addr == server.Addr && a.Server.ID == server.ID {
			return a
		}
	}
	return nil
}

func saysItHasNoLog(v cluster.View, server cluster.Member) bool {
	a := answerOf(v, server)
	return a != nil && a.Outcome == cluster.RPCAnswered && len(a.Raft.Peers)+len(a.Raft.PeerIDs) == 0
}

// runs counts a member that is shown as leaving, which Serf can do for good.
func runs(m *cluster.Member) bool { return m.Alive() || m.Status == cluster.StatusLeaving }

func running(members []cluster.Member) []cluster.Member {
	return cluster.Where(members, func(m cluster.Member) bool { return runs(&m) })
}

func runningServers(v cluster.View) []cluster.Member {
	return where(v, func(m *cluster.Member) bool { return m.IsServer() && runs(m) })
}

func where(v cluster.View, fits func(*cluster.Member) bool) (found []cluster.Member) {
	for i := range v.Members {
		if fits(&v.Members[i]) {
			found = append(found, v.Members[i])
		}
	}
	return found
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func shared[T comparable](these, those []T) (count int) {
	for _, item := range these {
		if slices.Contains(those, item) {
			count++
		}
	}
	return count
}
