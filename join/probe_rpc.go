package join

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/serverrpc"
)

// rpcAccess is what is known of how an agent calls the servers.
type rpcAccess struct {
	RPCSettings
	known   bool // the agent's files were read
	autoTLS bool // it holds a certificate that is in no file
}

// request says how to call a server as the agent does, and whether it may be
// asked anything: a call that a healthy server turns down is an error in its log.
func (p *prober) request(server *Member) (request serverrpc.Request, whyNotAsk string) {
	access := p.rpc
	access.VerifyOutgoing = access.VerifyOutgoing || access.autoTLS
	request = access.request(ServerQuery{Addr: cluster.RPCAddr(server), Datacenter: server.Datacenter})
	request.From = p.from
	switch {
	case access.autoTLS:
		return request, "the agent's certificate comes from auto_encrypt or auto_config, and is in no file"
	case request.TLS != nil:
	case server.Role != RoleServer && !access.known:
		return request, "it is not known whether the servers demand TLS; pass --config-dir"
	case server.UseTLS && !access.known:
		return request, "the servers use TLS; pass --config-dir, so that the agent's certificate can be used"
	case access.VerifyOutgoing || server.UseTLS && access.CAFile+access.CAPath != "":
		return request, "the files do not show how the agent uses TLS: they need ca_file and verify_outgoing"
	}
	return request, ""
}

// ask gets one server's own view of Raft, or as near to that as it safely can.
func (p *prober) ask(outer context.Context, server Member) cluster.ServerAnswer {
	ctx, cancel := context.WithTimeout(outer, probeLimit)
	defer cancel()
	request, whyNotAsk := p.request(&server)
	answer := cluster.ServerAnswer{Server: server, Outcome: cluster.RPCOpen, Cause: whyNotAsk}

	var err error
	if request.TLS != nil || whyNotAsk != "" {
		answer.Chain, err = serverrpc.Greet(ctx, request)
	}
	if err == nil && whyNotAsk == "" {
		var own serverrpc.Answer
		own, err = serverrpc.Ask(ctx, request)
		answer.Outcome, answer.Raft = cluster.RPCAnswered, Raft{Leader: own.Leader, Peers: own.Peers}
	}
	if errors.Is(err, serverrpc.ErrTLSFiles) {
		answer.Outcome, answer.Cause = cluster.RPCOpen, err.Error()+"; run as a user that can read them"
		request.TLS = nil
		_, err = serverrpc.Greet(ctx, request)
	}
	switch {
	case err == nil:
	case cluster.Expired(outer):
		answer.Outcome, answer.Cause = cluster.RPCUntried, "time ran out"
	default:
		answer.Outcome, answer.Cause = rpcFailure(err, request.TLS != nil, server.UseTLS, cluster.Expired(ctx))
	}
	return answer
}

func rpcFailure(err error, triedTLS, offersTLS, timedOut bool) (cluster.RPCOutcome, string) {
	closed := errors.Is(err, serverrpc.ErrClosed)
	switch {
	case errors.Is(err, serverrpc.ErrDial) && timedOut:
		return cluster.RPCUnreachable, fmt.Sprint("no answer in ", probeLimit)
	case errors.Is(err, serverrpc.ErrDial):
		return cluster.RPCUnreachable, cluster.RootCause(err).Error()
	case timedOut:
		return cluster.RPCUnreachable, fmt.Sprint(diagnose.AcceptsInSilence, " in ", probeLimit)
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
