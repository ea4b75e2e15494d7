package checks

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeTokenCannotRejoin = report.Define(report.CodeInfo{
		Code: "token_cannot_rejoin", Severity: report.SeverityWarning,
		Causes: "The token given to consul-join works only while the agent can reach a server, " +
			"so it can't be used to rejoin.",
		Fix: "Use the recovery token, `acl.tokens.agent_recovery`.",
	})
)

const checkToken = "token"

// tokenKind is what kind of token consul-join was given.
type tokenKind int

const (
	tokenUnneeded tokenKind = iota // ACLs are off, or the agent did not say
	tokenNone
	tokenUnknown
	tokenDenied // the agent's own was used instead
	tokenRecovery
	tokenOrdinary // only a server can check it
)

type tokenInUse struct {
	kind   tokenKind
	reader cluster.Examinable
}

// checkToken says whether the token that was given will work on the day that the agent has no server.
func (e *examination) checkToken(context.Context) Result {
	const fix = "use the recovery token. If the agent's configuration has no acl.tokens.agent_recovery (agent_master " +
		"before Consul 1.11), set it, and restart the agent. Then give consul-join no token, so that it reads that " +
		"one; if it can't read the agent's files, pass that token with the TokenFile option"
	switch e.token().kind {
	case tokenNone:
		return Skipped(checkToken,
			"no token was given; ensure will need the agent's recovery token if the agent ever loses "+
				"its servers").moot()
	case tokenUnknown:
		return Skipped(checkToken, "no server could be asked whether the token is the recovery token").moot()
	case tokenDenied:
		return Failed(checkToken, NewFinding(CodeTokenCannotRejoin, e.name(),
			"the agent denies the token given to consul-join, which is unknown to it or lacks agent:read, so ensure "+
				"and watch can't join with it; doctor used a token from the agent's files instead", fix))
	case tokenRecovery:
		return Passed(checkToken, "it is the recovery token, which works without a server")
	case tokenOrdinary:
		return Failed(checkToken, NewFinding(CodeTokenCannotRejoin, e.name(),
			"the token given to consul-join is an ordinary one, which needs a server. If the agent ever loses its "+
				"servers, the token will be denied, and consul-join can't rejoin the agent", fix))
	default:
		return Result{}
	}
}

// classifyToken finds out whether the token is the recovery token, which no
// server knows, without the error in the agent's log that trying it would leave.
func (e *examination) classifyToken(ctx context.Context) tokenInUse {
	if e.apiFailure != nil || !e.self.ACLs || e.tokenKind != tokenUnneeded {
		return tokenInUse{e.tokenKind, e.Agent}
	}
	ctx, cancel := context.WithTimeout(ctx, ownPortLimit)
	defer cancel()
	token, recovery := e.Agent.Token()
	if token == recovery {
		return tokenInUse{tokenRecovery, e.Agent.KeepingToken()}
	}
	known, answered := true, e.Agent.SeesServices(ctx)
	if !answered {
		known, answered = e.serversKnow(ctx, token)
	}
	switch {
	case answered && !known: // the agent takes it, and the servers don't know it
		return tokenInUse{tokenRecovery, e.Agent.KeepingToken()}
	case answered, recovery != "":
		return tokenInUse{tokenOrdinary, e.Agent}
	}
	return tokenInUse{tokenUnknown, e.Agent.KeepingToken()}
}

// serversKnow asks about a token on a server's RPC port.
func (e *examination) serversKnow(ctx context.Context, token string) (known, answered bool) {
	for _, server := range e.own.servers() {
		if server.Datacenter != e.self.Datacenter {
			continue
		}
		if e.prober.WhyNotAsk(server) != "" {
			break
		}
		known, err := e.Network.KnowsToken(ctx, e.prober.Query(server), token)
		if err == nil {
			return known, true
		}
	}
	return false, false
}
