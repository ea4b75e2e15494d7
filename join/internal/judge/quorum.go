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
