package inspect

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
)

const usualRPCPort = 8300

// keepsAutoConfig reports whether the agent has stored what auto_config gave it, and so starts without a server.
func (e *examination) keepsAutoConfig(ctx context.Context) bool {
	return e.node.AutoConfig && probe.ReadStateFile(ctx, e.config.Configured.DataDir, "auto-config.json") != ""
}

// autoConfigServers are those that the agent asks for its settings. Until one
// has answered it has no gossip key, so no member list can show them.
func (e *examination) autoConfigServers(ctx context.Context) (servers []cluster.Member) {
	if e.facts.Self.Datacenter == "" && e.prober.RPC.VerifyServerHostname {
		return nil // the name in their certificates is not known
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Limit)
	defer cancel()
	targets, _ := discover.ParseEach(discover.Parse, e.node.AutoConfigServers...)
	for _, result := range cluster.Each(ctx, cluster.First(serversProbed, targets), e.config.Resolver.Resolve) {
		for _, endpoint := range result.Endpoints {
			server := e.serverKnownBy(netip.AddrPortFrom(endpoint.IP, cmp.Or(endpoint.Port, e.node.RPCPort, usualRPCPort)))
			if !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	return servers
}
