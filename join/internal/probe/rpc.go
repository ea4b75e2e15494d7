package probe

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/serverrpc"
)

// Request says how to call a server as the agent does, and whether it may be
// asked anything: a call that a healthy server turns down is an error in its log.
func (p *Prober) Request(server *cluster.Member) (request serverrpc.Request, whyNotAsk string) {
	return requestFor(p.query(*server))
}

func (p *Prober) query(server cluster.Member) cluster.ServerQuery {
	return cluster.ServerQuery{Server: server, From: p.From, Access: p.RPC}
}

func requestFor(q cluster.ServerQuery) (request serverrpc.Request, whyNotAsk string) {
	access, server := q.Access, &q.Server
	request = serverrpc.Request{Addr: cluster.RPCAddr(server), From: q.From, Datacenter: server.Datacenter, WantIDs: q.WantIDs}
	// TLS is used where the agent would use it: it has a CA, and one side wants TLS.
	if access.CAFile+access.CAPath != "" && (server.UseTLS || access.VerifyOutgoing || access.AutoTLS) {
		request.TLS = &serverrpc.TLS{CAFile: access.CAFile, CAPath: access.CAPath, CertFile: access.CertFile, KeyFile: access.KeyFile}
		if access.VerifyServerHostname {
			request.TLS.ServerName = "server." + server.Datacenter + "." + cmp.Or(access.Domain, "consul")
		}
	}
	switch {
	case q.Insist:
	case access.AutoTLS:
		return request, "the agent's certificate comes from auto_encrypt or auto_config, and is in no file"
	case request.TLS != nil:
	case server.Role != cluster.RoleServer && !access.Known:
		return request, "it is not known whether the servers demand TLS; pass --config-dir"
	case server.UseTLS && !access.Known:
		return request, "the servers use TLS; pass --config-dir, so that the agent's certificate can be used"
	case access.VerifyOutgoing:
		return request, "the files do not show how the agent uses TLS: they need ca_file and verify_outgoing"
	}
	return request, ""
}

// Ask gets one server's own view of Raft, or as near to that as it safely can.
func (p *Prober) Ask(outer context.Context, server cluster.Member) cluster.ServerAnswer {
	ctx, cancel := context.WithTimeout(outer, Limit)
	defer cancel()
	answer := p.Network.AskServer(ctx, p.query(server))
	if answer.Outcome > cluster.RPCOpen && cluster.Expired(outer) {
		return cluster.ServerAnswer{Server: server, Cause: "time ran out"}
	}
	return answer
}

// AskServer implements [Network].
func (Host) AskServer(ctx context.Context, query cluster.ServerQuery) cluster.ServerAnswer {
	request, whyNotAsk := requestFor(query)
	answer := cluster.ServerAnswer{Server: query.Server, Outcome: cluster.RPCOpen, Cause: whyNotAsk}
	var err error
	if !query.Insist && (request.TLS != nil || whyNotAsk != "") {
		answer.Chain, err = serverrpc.Greet(ctx, request)
	}
	if err == nil && whyNotAsk == "" {
		var own serverrpc.Answer
		own, err = serverrpc.Ask(ctx, request)
		answer.Outcome, answer.Raft = cluster.RPCAnswered, cluster.Raft{Leader: own.Leader, Peers: own.Peers, PeerIDs: own.PeerIDs}
	}
	if errors.Is(err, serverrpc.ErrTLSFiles) {
		answer.Outcome, answer.Cause = cluster.RPCOpen, err.Error()+"; run as a user that can read them"
		request.TLS = nil
		_, err = serverrpc.Greet(ctx, request)
	}
	if err != nil {
		answer.Outcome, answer.Cause = rpcFailure(err, request.TLS != nil, query.Server.UseTLS, cluster.Expired(ctx))
		answer.Stalled = cluster.Expired(ctx) && !errors.Is(err, serverrpc.ErrDial)
	}
	return answer
}

func rpcFailure(err error, triedTLS, offersTLS, timedOut bool) (cluster.RPCOutcome, string) {
	closed := errors.Is(err, serverrpc.ErrClosed)
	switch {
	case errors.Is(err, serverrpc.ErrDial) && timedOut:
		return cluster.RPCUnreachable, "no answer in time"
	case errors.Is(err, serverrpc.ErrDial):
		return cluster.RPCUnreachable, cluster.RootCause(err).Error()
	case timedOut:
		return cluster.RPCUnreachable, "it accepts the connection, but gives no answer in time"
	case errors.Is(err, serverrpc.ErrDeclined):
		return cluster.RPCOpen, err.Error()
	case triedTLS && !offersTLS && (closed || errors.Is(err, serverrpc.ErrTLS)):
		return cluster.RPCFailedTLS, "this agent uses TLS, and the server offers none"
	case errors.Is(err, serverrpc.ErrTLS):
		return cluster.RPCFailedTLS, strings.TrimPrefix(err.Error(), serverrpc.ErrTLS.Error()+": ")
	case closed && !triedTLS && offersTLS:
		return cluster.RPCFailedTLS, "the server demands TLS, and this agent uses none"
	}
	return cluster.RPCUnreachable, err.Error()
}
