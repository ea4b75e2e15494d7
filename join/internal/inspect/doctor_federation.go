package inspect

import (
	"context"
	"maps"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
	"github.com/consul-join/consul-join/join/internal/probe"
)

const (
	remoteServersProbed = 5 // of each other datacenter
	datacentersProbed   = 20
)

const viaGateways = "gossip with other datacenters goes through mesh gateways"

// gossipsViaGateways is for a pool in which no direct path is the agent's, so that a probe would prove nothing.
func (e *examination) gossipsViaGateways() bool {
	return e.facts.Self.In(e.config.Pool).ViaMeshGateways
}

func (e *examination) probeOtherDatacenters(ctx context.Context) {
	self := &e.facts.Self
	if e.facts.API != nil || !self.WAN.Advertise.IsValid() {
		return
	}
	members := e.own.Members
	if e.config.Pool == cluster.LAN {
		briefly, cancel := context.WithTimeout(ctx, probe.Limit)
		defer cancel()
		members, _ = probe.ReadMembers(briefly, e.config.Agent, cluster.WAN) // without a list, they count as hidden
	}
	e.facts.OthersHidden = len(members) < self.WAN.Members
	servers := map[string][]cluster.Member{}
	for _, server := range cluster.MembersWhere(members, (*cluster.Member).IsServer) {
		if (server.Alive() || server.Status == cluster.StatusFailed) && server.Datacenter != self.Datacenter {
			servers[server.Datacenter] = append(servers[server.Datacenter], server)
		}
	}
	names := cluster.First(datacentersProbed, slices.Sorted(maps.Keys(servers)))
	e.facts.Others = cluster.Each(ctx, names, func(ctx context.Context, name string) diagnose.Datacenter {
		return e.probeDatacenter(ctx, name, servers[name])
	})
}

func (e *examination) probeDatacenter(ctx context.Context, name string, servers []cluster.Member) diagnose.Datacenter {
	dc := diagnose.Datacenter{Name: name, ViaGateways: e.facts.Self.WAN.ViaMeshGateways}
	alive := cluster.AliveServers(servers)
	if len(alive) == 0 && !e.facts.OthersHidden {
		dc.Failed = servers
		return dc
	}
	if !dc.ViaGateways {
		dc.Answers = cluster.Each(ctx, cluster.First(remoteServersProbed, alive), e.askAsTheAgentDoes)
	}
	if e.api != nil && !slices.ContainsFunc(dc.Answers, func(a cluster.ServerAnswer) bool { return a.Outcome != cluster.RPCUnreachable }) {
		briefly, cancel := context.WithTimeout(ctx, probe.Limit)
		defer cancel()
		err := e.api.ReachDatacenter(briefly, name)
		if dc.Served = err == nil; !cluster.Expired(ctx) {
			dc.StatusError = probe.StatusError(err)
		}
	}
	return dc
}
