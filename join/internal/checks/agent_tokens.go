package checks

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// CodeTokenUnknown is the code of this check.
var CodeTokenUnknown = report.Define(report.CodeInfo{
	Code: "token_unknown", Severity: report.SeverityWarning, Passes: report.Moment,
	HiddenBy: []report.Code{CodeDNSDenied, CodeReplicationFailing},
	Causes: "The servers do not know a token in the agent's files: it was deleted, has expired, or belongs to " +
		"another cluster. The agent may still have it cached, or have been given another through the API.",
	Fix: "Put the SecretID of a token of this cluster into the setting that the message names, and reload.",
})

const checkAgentTokens = "agent tokens"

// tokensAsked bounds the calls for an agent whose services each have a token.
const tokensAsked = 32

// checkAgentTokens asks a server about each token that the agent uses. To the agent, one that
// is gone looks like one that lacks a right, and one that it has cached looks sound.
// It is left out where no server can be asked.
func (e *examination) checkAgentTokens(ctx context.Context) Result {
	if !e.self.ACLs || !e.Profile.Known() || !e.status().leaderAnswers() {
		return Result{}
	}
	settings := e.tokenSettings()
	ctx, cancel := context.WithTimeout(ctx, observe.Limit)
	defer cancel()
	var unknown []agent.Secret
	var asked int
	for _, secret := range cluster.First(tokensAsked, slices.Sorted(maps.Keys(settings))) {
		known, answered := e.serversKnow(ctx, string(secret))
		if !answered {
			break
		}
		asked++
		if !known {
			unknown = append(unknown, secret)
		}
	}

	var gone []string
	for _, secret := range unknown {
		if !e.servicesCheckNames(secret) {
			gone = append(gone, settings[secret]...)
		}
	}
	switch {
	case len(gone) > 0:
		where := Listed(distinct(gone), asText)
		return Failed(checkAgentTokens, NewFinding(CodeTokenUnknown, e.name(),
			"the servers do not know the token in "+where+": it was deleted, has expired, or belongs to "+
				"another cluster",
			"replace it with the SecretID of a token of this cluster, and run consul reload. "+
				"Changing a policy will not help"))
	case asked == 0 || len(unknown) > 0:
		return Result{}
	}
	return Passed(checkAgentTokens, "the servers know the %s in the agent's "+
		"configuration", cluster.Count(asked, "token", "tokens"))
}

// tokenSettings gives, for each token that the servers must know, where it is set.
func (e *examination) tokenSettings() map[agent.Secret][]string {
	tokens, settings := e.Profile.Tokens, map[agent.Secret][]string{}
	add := func(secret agent.Secret, setting string) {
		if secret != "" && secret != "anonymous" {
			settings[secret] = append(settings[secret], setting)
		}
	}
	add(tokens.Agent, "acl.tokens.agent")
	add(tokens.Default, "acl.tokens.default")
	add(tokens.DNS, "acl.tokens.dns")
	add(tokens.Registration, "acl.tokens.config_file_service_registration")
	for _, d := range e.Profile.Definitions {
		if d.Token != tokens.Registration {
			add(d.Token, d.File)
		}
	}
	return settings
}

// servicesCheckNames reports whether that check has already said that the token is unknown, as the cause of an error.
func (e *examination) servicesCheckNames(secret agent.Secret) bool {
	c := e.catalog()
	if c.unknownToken != "" && secret == e.Profile.Tokens.Own() {
		return true
	}
	return c.services != nil && slices.ContainsFunc(c.services.Missing, func(u cluster.Unregistered) bool {
		return u.Why == cluster.TokenUnknown && cmp.Or(u.Token, e.Profile.Tokens.Default) == secret
	})
}
