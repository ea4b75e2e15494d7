package inspect

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/wire/serverrpc"
)

// classifyToken finds out whether the token is the recovery token, which no
// server knows, without the error in the agent's log that trying it would leave.
func (e *examination) classifyToken(ctx context.Context) cluster.Agent {
	if e.api == nil || e.facts.API != nil || !e.facts.Self.ACLs || e.facts.Token != diagnose.TokenUnneeded {
		return e.config.Agent
	}
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	switch token, recovery := e.api.Token(); {
	case token == recovery:
		e.facts.Token = diagnose.TokenRecovery
	case e.api.SeesServices(ctx):
		e.facts.Token = diagnose.TokenOrdinary
	default:
		e.facts.Token = e.askAboutToken(ctx, token)
	}
	if e.facts.Token == diagnose.TokenOrdinary {
		return e.config.Agent
	}
	return e.api.KeepingToken()
}

func (e *examination) askAboutToken(ctx context.Context, token string) diagnose.Token {
	isLocal := func(m cluster.Member) bool { return m.Datacenter == e.facts.Self.Datacenter }
	for _, server := range cluster.Where(cluster.AliveServers(e.own.Members), isLocal) {
		request, whyNotAsk := e.prober.Request(&server)
		if whyNotAsk != "" {
			break
		}
		if known, err := serverrpc.KnowsToken(ctx, request, token); err == nil && known {
			return diagnose.TokenOrdinary
		} else if err == nil {
			return diagnose.TokenRecovery // the agent takes it, and the servers don't know it
		}
	}
	if _, recovery := e.api.Token(); recovery != "" {
		return diagnose.TokenOrdinary
	}
	return diagnose.TokenUnknown
}

func (e *examination) readCertificate(ctx context.Context) {
	if file := e.prober.RPC.CertFile; file != "" {
		// The probes may have used up the time, and this is only a file.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cluster.WrapUp/2)
		defer cancel()
		cert, err := (&serverrpc.TLS{CertFile: file}).OwnCertificate(ctx)
		if err != nil {
			e.facts.NoCertificates = err.Error()
			return
		}
		e.facts.Certificate = &cert
	}
	for _, answer := range e.facts.Pool.Answers {
		if answer.Server.UseTLS && answer.Outcome == cluster.RPCOpen && len(answer.Chain) == 0 {
			e.facts.NoCertificates = answer.Cause
		}
	}
}

// learnTLSUse asks the agent where its files show no TLS and a server offers it.
// The files may be missing or only a part, and a guess would blame a healthy node.
func (e *examination) learnTLSUse() {
	if rpc, own := &e.prober.RPC, e.facts.Self.Runtime.TLS; own != nil && rpc.CAFile+rpc.CAPath == "" {
		rpc.Known = !own.HasCA && !own.VerifyOutgoing && !own.Auto
	}
}
