package memcluster

import (
	"context"

	"github.com/consul-join/consul-join/join"
)

var errNoCertificate = refusal(join.ReasonTLSFailed, "it closed the connection without an answer")

// AskServer implements [join.ServerAsker].
func (a *Agent) AskServer(ctx context.Context, query join.ServerQuery) (join.Raft, error) {
	w := a.world
	a.count(&a.counts.Asks)
	if err := sleep(ctx, w.latency(a.salt(callAsk, query.Addr))); err != nil {
		return join.Raft{}, err
	}
	w.lock()
	server := w.hosts[query.Addr.Addr()]
	if server != nil && (server.zone != a.zone || server.process == poweredOff || server.process == paused && server.config.Server) {
		w.unlock()
		return join.Raft{}, hang(ctx)
	}
	defer w.unlock()
	switch {
	case server == nil || server.process != running || !server.config.Server || query.Addr.Port() != RPCPort:
		return join.Raft{}, refusal(join.ReasonConnectionRefused, "connection refused")
	case !a.MayAsk(server):
		return join.Raft{}, errNoCertificate
	}
	raft := server.raft()
	if query.WantIDs && raft.Leader.IsValid() && !server.config.ACLs {
		for _, peer := range server.peers {
			raft.PeerIDs = append(raft.PeerIDs, peer.config.NodeID)
		}
	}
	return raft, nil
}

// MayAsk reports whether a server's RPC port lets in a program beside this agent.
func (a *Agent) MayAsk(server *Agent) bool {
	return (server.config.RPC == PlainRPC) == (a.config.RPC == PlainRPC) && a.config.RPC != MutualTLSHidden
}
