package join

import (
	"cmp"
	"context"
	"strings"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/report"
)

// NewClientFor reaches the agent that a profile describes. What overrides sets beats the profile. If it has
// an Address, give [agent.Find] that address too, which decides whether the profile's tokens may go there.
// Its error is an [*Error].
func NewClientFor(ctx context.Context, profile *agent.Profile, overrides ClientConfig) (*Client, error) {
	if overrides.Address == "" && profile.API.Err != nil {
		return nil, &Error{
			Reason: report.CodeUsage, Message: profile.API.Err.Error(), Hint: "correct that setting, or give the API's address",
		}
	}
	if overrides.Address == "" && len(profile.Rivals) > 0 {
		return nil, &Error{
			Reason: report.CodeUsage, Message: "several agents are running: " + strings.Join(profile.Rivals, ", "),
			Hint: "choose one by its API's address, or by its configuration directory",
		}
	}
	client, err := NewClientContext(ctx, overrides.FilledFrom(profile))
	if err != nil {
		return nil, err
	}
	client.SetGuard(profile.Vouch)
	return client, nil
}

// FilledFrom gives the settings that [NewClientFor] uses: c's own, and for the rest the profile's.
func (c ClientConfig) FilledFrom(profile *agent.Profile) ClientConfig {
	api, tokens := profile.API, profile.Tokens
	c.Address = cmp.Or(c.Address, api.Address)
	if !api.Foreign {
		c.Token = cmp.Or(c.Token, string(tokens.Recovery))
		c.AgentToken = cmp.Or(c.AgentToken, string(tokens.Own()))
		c.RecoveryToken = cmp.Or(c.RecoveryToken, string(tokens.Recovery))
	}
	if address, err := ParseAgentAddress(c.Address); err != nil || address.Scheme != "https" {
		return c
	}
	// A CA or a key pair comes whole from one side.
	if c.CAFile == "" && c.CAPath == "" {
		c.CAFile, c.CAPath = api.CAFile, api.CAPath
	}
	if c.CertFile == "" && c.KeyFile == "" {
		c.CertFile, c.KeyFile = api.CertFile, api.KeyFile
	}
	c.ServerName = cmp.Or(c.ServerName, api.ServerName)
	return c
}
