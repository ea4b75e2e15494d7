package judge

import "github.com/consul-join/consul-join/join/internal/cluster"

// Quorum gives how many of a Raft configuration's voters it takes to elect a leader, or to commit an entry.
func Quorum(voters int) int { return voters/2 + 1 }

// FailureTolerance gives how many more of the alive voters can be lost before the quorum is.
func FailureTolerance(alive, voters int) int { return max(alive-Quorum(voters), 0) }

// Leads reports whether a server is the leader that an answer names. A leader names
// itself by the address that it advertises now, even while its configuration has an older one.
func Leads(server *cluster.Member, raft cluster.Raft) bool {
	return server != nil && raft.Leader == cluster.RPCAddr(server)
}

// RaftView is one server's word on its Raft.
type RaftView struct {
	cluster.Raft
	Server *cluster.Member // nil for the status API, which does not say who answered
}

// RaftViews gives those of the servers that have answered, and then that of a status API, which may be nil.
func RaftViews(answers []cluster.ServerAnswer, status *cluster.Raft) (views []RaftView) {
	for i := range answers {
		if a := &answers[i]; a.Outcome == cluster.RPCAnswered {
			views = append(views, RaftView{a.Raft, &a.Server})
		}
	}
	if status != nil {
		views = append(views, RaftView{Raft: *status})
	}
	return views
}

// Leads reports whether this is the leader's own word.
func (v RaftView) Leads() bool { return Leads(v.Server, v.Raft) }

func (v RaftView) holdsLog() bool { return len(v.Peers)+len(v.PeerIDs) > 0 }

// ByAuthority sorts a leader's own word first, then a follower's, then that of a server with a log.
func ByAuthority(a, b RaftView) int { return b.authority() - a.authority() }

func (v RaftView) authority() int {
	switch {
	case v.Leads():
		return 3
	case v.Leader.IsValid():
		return 2
	case v.holdsLog():
		return 1
	}
	return 0
}
