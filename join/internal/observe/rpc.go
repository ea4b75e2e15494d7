package observe

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
	"github.com/consul-join/consul-join/join/report"
)

// Query says how to call a server as the agent does.
func (p *Prober) Query(server cluster.Member) cluster.ServerQuery {
	return cluster.ServerQuery{Server: server, From: p.From, Access: p.RPC}
}

// WhyNotAsk is empty if a server may be asked: a call that a healthy one turns down is an error in its log.
func (p *Prober) WhyNotAsk(server cluster.Member) string {
	_, whyNot := requestFor(p.Query(server))
	return whyNot
}

func requestFor(q cluster.ServerQuery) (request serverrpc.Request, whyNotAsk string) {
	access, server := q.Access, &q.Server
	request = serverrpc.Request{
		Addr: cluster.RPCAddr(server), From: q.From, Datacenter: server.Datacenter, WantIDs: q.WantIDs,
	}
	// As in Consul, the server's tag has no say: a CA that is only for HTTPS sets that too.
	if access.CAFile+access.CAPath != "" && (access.VerifyOutgoing || access.AutoTLS) {
		request.TLS = &serverrpc.TLS{
			CAFile: access.CAFile, CAPath: access.CAPath, CertFile: access.CertFile, KeyFile: access.KeyFile,
		}
		if access.VerifyServerHostname {
			request.TLS.ServerName = "server." + server.Datacenter + "." + cmp.Or(access.Domain, "consul")
		}
	}
	switch {
	case q.Insist:
	case access.AutoTLS:
		return request, "the agent's certificate comes from auto_encrypt or auto_config, and is in no file, " +
			"so consul-join can't use it"
	case request.TLS != nil:
	case server.Role != report.RoleServer && !access.Known:
		return request, "it is not known whether the servers demand TLS; run as a user that can read the agent's files"
	case server.UseTLS && !access.Known:
		return request, "the servers use TLS; run as a user that can read the agent's files, or pass the ConfigDirs option"
	case access.VerifyOutgoing:
		return request, "the files do not show how the agent uses TLS: they need ca_file and verify_outgoing"
	}
	return request, ""
}

// Ask gets one server's own view of Raft, or as near to that as it safely can.
func (p *Prober) Ask(outer context.Context, server cluster.Member) cluster.ServerAnswer {
	ctx, cancel := context.WithTimeout(outer, Limit)
	defer cancel()
	answer := p.Network.AskServer(ctx, p.Query(server))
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
		answer.Outcome = cluster.RPCAnswered
		answer.Raft, err = serverrpc.Ask(ctx, request)
	}
	if errors.Is(err, serverrpc.ErrTLSFiles) {
		answer.Outcome, answer.Cause = cluster.RPCOpen, err.Error()+"; run as a user that can read them"
		request.TLS = nil
		_, err = serverrpc.Greet(ctx, request)
	}
	if err != nil {
		explainRPC(ctx, &answer, err, request.TLS)
		answer.Refused = errors.Is(err, syscall.ECONNREFUSED)
		answer.Stalled = cluster.Expired(ctx) && !errors.Is(err, serverrpc.ErrDial)
	}
	return answer
}

func explainRPC(ctx context.Context, answer *cluster.ServerAnswer, err error, own *serverrpc.TLS) {
	closed, timedOut, offersTLS := errors.Is(err, serverrpc.ErrClosed), cluster.Expired(ctx), answer.Server.UseTLS
	answer.Outcome, answer.Cause = cluster.RPCUnreachable, err.Error()
	inTLS := func(fault cluster.TLSFault, cause string) {
		answer.Outcome, answer.TLS, answer.Cause = cluster.RPCFailedTLS, fault, cause
	}
	switch {
	case errors.Is(err, serverrpc.ErrDial) && timedOut:
		answer.Cause = cluster.NoAnswerInTime
	case errors.Is(err, serverrpc.ErrDial):
		answer.Cause = cluster.RootCause(err).Error()
	case timedOut:
		answer.Cause = "it accepts the connection, but gives no answer in time"
	case errors.Is(err, serverrpc.ErrDeclined):
		answer.Outcome = cluster.RPCOpen
	case own != nil && !offersTLS && (closed || errors.Is(err, serverrpc.ErrTLS)):
		inTLS(cluster.TLSNotOffered, "this agent uses TLS, and the server offers none")
	case errors.Is(err, serverrpc.ErrTLS):
		inTLS(ownFault(ctx, own, len(answer.Chain) > 0), strings.TrimPrefix(err.Error(), serverrpc.ErrTLS.Error()+": "))
	case closed && own == nil && offersTLS:
		inTLS(cluster.TLSDemanded, "the server demands TLS, and this agent uses none")
	}
}

// ownFault looks at the agent's certificate, once the server's has proved good. A server does not say why it
// turns one down.
func ownFault(ctx context.Context, own *serverrpc.TLS, serverIsGood bool) cluster.TLSFault {
	if !serverIsGood {
		return cluster.TLSAsReported
	}
	switch cert, err := own.OwnCertificate(ctx); {
	case own.CertFile == "":
		return cluster.TLSNoCertificate
	case cert.NoClientAuth:
		return cluster.TLSNoClientAuth
	case err == nil && cert.NotAfter.Before(time.Now()):
		return cluster.TLSExpired
	}
	return cluster.TLSAsReported
}

// answerGrace is how long after one server has answered the others are waited for.
const answerGrace = 100 * time.Millisecond

// AskPromptly asks servers side by side, and cuts short the question to one that is much slower than another.
func AskPromptly(
	ctx context.Context, servers []cluster.Member, ask func(context.Context, cluster.Member) cluster.ServerAnswer,
) []cluster.ServerAnswer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return cluster.Each(ctx, servers, func(ctx context.Context, server cluster.Member) cluster.ServerAnswer {
		answer := ask(ctx, server)
		if answer.Outcome == cluster.RPCAnswered {
			time.AfterFunc(answerGrace, cancel)
		} else if errors.Is(ctx.Err(), context.Canceled) {
			return cluster.ServerAnswer{Server: server, Outcome: cluster.RPCUntried, Cause: "it was slow to answer"}
		}
		return answer
	})
}
