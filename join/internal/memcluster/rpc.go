package memcluster

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// AskServer implements [observe.Network].
func (a *Agent) AskServer(ctx context.Context, query cluster.ServerQuery) cluster.ServerAnswer {
	w, addr := a.world, cluster.RPCAddr(&query.Server)
	answer := cluster.ServerAnswer{Server: query.Server, Outcome: cluster.RPCUnreachable, Cause: "no answer in time"}
	a.count(&a.counts.Asks)
	if sleep(ctx, w.latency(a.salt(callAsk, addr))) != nil {
		return answer
	}
	w.lock()
	server := w.hosts[addr.Addr()]
	if server != nil && (server.zone != a.zone || server.process == poweredOff ||
		server.process == paused && server.config.Server) {
		answer.Stalled = server.zone == a.zone && server.process == paused
		w.unlock()
		_ = hang(ctx)
		return answer
	}
	defer w.unlock()
	switch {
	case server == nil || server.process != running || !server.config.Server || addr.Port() != RPCPort:
		answer.Cause = "connection refused"
	case !a.MayAsk(server) && query.Insist:
		answer.Outcome, answer.Cause = cluster.RPCFailedTLS, "the server demands TLS, and this agent uses none"
	case !a.MayAsk(server):
		answer.Outcome, answer.Cause = cluster.RPCOpen, "the agent's TLS files were not found"
	default:
		answer.Outcome, answer.Cause, answer.Raft = cluster.RPCAnswered, "", server.raft()
		if query.WantIDs && answer.Raft.Leader.IsValid() && !server.config.ACLs {
			for _, peer := range server.peers {
				answer.Raft.PeerIDs = append(answer.Raft.PeerIDs, peer.config.NodeID)
			}
		}
	}
	return answer
}

// MayAsk reports whether a server's RPC port lets in a program beside this agent.
func (a *Agent) MayAsk(server *Agent) bool {
	return (server.config.RPC == PlainRPC) == (a.config.RPC == PlainRPC) && a.config.RPC != MutualTLSHidden
}
