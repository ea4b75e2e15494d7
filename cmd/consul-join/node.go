package main

import (
	"github.com/consul-join/consul-join/join"
	"github.com/consul-join/consul-join/join/agent"
)

// nodeSettings gives doctor and preflight what the agent's files and its host say of it.
func nodeSettings(p *agent.Profile) *join.NodeSettings {
	node := &join.NodeSettings{
		Name: p.Name, ID: p.ID, Datacenter: p.Datacenter, Server: p.Server, Bind: p.Bind, Advertise: p.Advertise,
		AutoTLS: p.AutoTLS(), AutoConfig: p.AutoConfig, RPCPort: p.Ports.RPC,
		RejoinAgeMax: p.RejoinAgeMax, AgentTokenSetting: p.Tokens.OwnSetting(),
		NoServerNamed: p.AutoEncrypt && !p.Server && !p.RetryJoin.IsSet() && len(p.Written) == 0,
		Running:       p.Source == agent.Process, RetryJoin: p.RetryJoin.IsSet(),
		Host: p,
	}
	for _, server := range p.AutoConfigServers {
		node.AutoConfigServers = append(node.AutoConfigServers, string(server))
	}
	for _, d := range p.Definitions {
		definition := join.Definition{File: d.File, Token: string(d.Token), TokenSetting: d.TokenSetting}
		definition.Check, definition.ID = d.Check, d.ID
		node.Defined = append(node.Defined, definition)
	}
	return node
}
