package main

import (
	"cmp"
	"context"

	"github.com/consul-join/consul-join/cmd/consul-join/internal/checkup"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/consulconfig"
	"github.com/consul-join/consul-join/cmd/consul-join/internal/findagent"
	"github.com/consul-join/consul-join/join"
)

// nodeSettings gives doctor and preflight what the agent's files and its host say of it.
func nodeSettings(ctx context.Context, agent *findagent.Agent) (*join.NodeSettings, error) {
	n, err := consulconfig.LoadNode(ctx, agent.Paths)
	if err != nil {
		return nil, err
	}
	config, contents := &agent.Config, consulconfig.LoadContents(ctx, agent.Paths)
	node := &join.NodeSettings{
		Name: n.Name, ID: n.ID, Datacenter: n.Datacenter, Server: n.Server, Bind: n.Bind, Advertise: n.Advertise,
		AutoTLS: n.AutoTLS, AutoConfig: n.AutoConfig, AutoConfigServers: n.AutoConfigServers, RPCPort: n.RPCPort,
		RejoinAgeMax: n.RejoinAgeMax, AgentTokenSetting: n.AgentTokenSetting,
		NoServerNamed: config.AutoEncrypt && !n.Server && len(config.RetryJoinLAN)+len(config.Written) == 0,
		Running:       agent.Source == findagent.Process, RetryJoin: len(config.RetryJoinLAN) > 0,
		Host: checkup.New(agent, n, contents),
	}
	for _, d := range contents.Definitions {
		definition := join.Definition{File: d.File, Token: cmp.Or(d.Token, n.RegistrationToken.Value)}
		switch definition.Check, definition.ID = d.Check, d.ID; {
		case d.Token != "":
			definition.TokenSetting = "its own token in " + d.File
		case definition.Token != "":
			definition.TokenSetting = "acl.tokens.config_file_service_registration"
		default:
			definition.TokenSetting = "acl.tokens.default"
		}
		node.Defined = append(node.Defined, definition)
	}
	return node, nil
}
