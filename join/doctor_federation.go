package join

import (
	"context"
	"maps"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/diagnose"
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
	if e.config.Pool == LAN {
		briefly, cancel := context.WithTimeout(ctx, probeLimit)
		defer cancel()
		members, _ = readMemberList(briefly, e.config.Agent, WAN) // without a list, they count as hidden
	}
	e.facts.OthersHidden = len(members) < self.WAN.Members
	servers := map[string][]Member{}
	for _, server := range membersWhere(members, func(m *Member) bool { return m.Alive() || m.Status == StatusFailed }) {
		if server.IsServer() && server.Datacenter != self.Datacenter {
			servers[server.Datacenter] = append(servers[server.Datacenter], server)
		}
	}
	e.facts.Others = each(ctx, first(datacentersProbed, slices.Sorted(maps.Keys(servers))), func(ctx context.Context, name string) diagnose.Datacenter {
		return e.probeDatacenter(ctx, name, servers[name])
	})
}

func (e *examination) probeDatacenter(ctx context.Context, name string, servers []Member) diagnose.Datacenter {
	dc := diagnose.Datacenter{Name: name, ViaGateways: e.facts.Self.WAN.ViaMeshGateways}
	alive := aliveServers(servers)
	if len(alive) == 0 && !e.facts.OthersHidden {
		dc.Failed = servers
		return dc
	}
	if !dc.ViaGateways {
		dc.Answers = each(ctx, first(remoteServersProbed, alive), e.prober.ask)
	}
	if e.api != nil && !slices.ContainsFunc(dc.Answers, func(a cluster.ServerAnswer) bool { return a.Outcome != cluster.RPCUnreachable }) {
		briefly, cancel := context.WithTimeout(ctx, probeLimit)
		defer cancel()
		err := e.api.ReachDatacenter(briefly, name)
		if dc.Served = err == nil; !cluster.Expired(ctx) {
			dc.StatusError = statusError(err)
		}
	}
	return dc
}
