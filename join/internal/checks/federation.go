package checks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/report"
)

const (
	checkWANRPC = "wan rpc"

	remoteServersProbed = 5 // of each other datacenter
	datacentersProbed   = 20

	viaGateways = "gossip with other datacenters goes through mesh gateways"
	gatewaysFix = "check that the mesh gateways of both datacenters run, have the service meta " +
		"consul-wan-federation = 1, and can reach each other"
)

// otherDatacenters are those that a server sees on the WAN.
type otherDatacenters struct {
	list   []datacenter
	hidden bool // ACLs hide members of the WAN
}

type datacenter struct {
	name    string
	answers []cluster.ServerAnswer
	// failed has its servers, if none of them is alive.
	failed []cluster.Member
	// viaGateways is set where calls go through mesh gateways, so that only the local server can make one.
	viaGateways bool
	// served is set where the local server was seen to get an answer from there, and failure where it got none.
	served  bool
	failure cluster.CallFailure
}

func (o otherDatacenters) serves(name string) bool {
	return slices.ContainsFunc(o.list, func(dc datacenter) bool { return dc.name == name && dc.served })
}

// checkFederation says whether the servers of other datacenters can be called.
func (e *examination) checkFederation(context.Context) Result { return e.datacenters().result() }

func (o otherDatacenters) result() Result {
	var findings []report.Finding
	var reached, unknown []string
	for _, dc := range o.list {
		findings = append(findings, dc.findings()...)
		if dc.open() || dc.viaGateways && dc.served {
			reached = append(reached, dc.name)
		} else {
			unknown = append(unknown, dc.name)
		}
	}
	switch {
	case len(findings) > 0:
		return Failed(checkWANRPC, findings...)
	case o.hidden:
		return Skipped(checkWANRPC, "ACLs hide members of the WAN pool; pass the agent's recovery token, "+
			"or a token that can read all nodes")
	case len(unknown) > 0:
		return Skipped(checkWANRPC, "the servers of %s can't be called directly from here, as behind mesh gateways",
			strings.Join(unknown, ", "))
	case len(reached) > 0:
		return Passed(checkWANRPC, "reached the servers of %s", strings.Join(reached, ", "))
	}
	return Result{}
}

func (dc *datacenter) open() bool {
	return len(withOutcome(dc.answers, cluster.RPCAnswered, cluster.RPCOpen)) > 0
}

func (dc *datacenter) findings() []report.Finding {
	switch {
	case len(dc.failed) > 0:
		fix := "start those servers, or open the WAN gossip port (usually 8302) for TCP and UDP, in both directions"
		if dc.viaGateways {
			fix = "start them, or " + gatewaysFix
		}
		return []report.Finding{NewFinding(CodeRPCUnreachable, dc.name,
			fmt.Sprintf("no request can reach %s, because the WAN pool lists all its servers as failed: %s",
				dc.name, Listed(dc.failed, atGossipPort)),
			fix+". If the datacenter is gone for good, run consul force-leave on each of those names")}
	case dc.viaGateways && dc.failure.Failed():
		return []report.Finding{NewFinding(CodeRPCUnreachable, dc.name,
			fmt.Sprintf("calls to %s through the mesh gateways fail: %s", dc.name, dc.failure.Words), gatewaysFix)}
	case dc.open():
		return rpcFindings(dc.answers, report.SeverityWarning)
	case dc.served:
		return nil
	}
	return rpcFindings(dc.answers, report.SeverityError)
}

// LostDatacenters finds, in a WAN pool's list, those that have failed servers and no alive one.
func LostDatacenters(members []cluster.Member) Result {
	hasFailed := func(m *cluster.Member) bool { return m.Status == cluster.StatusFailed }
	failed := grouped(cluster.MembersWhere(members, hasFailed), func(m cluster.Member) string {
		// From outside, a member that is long gone has only its name, which ends in its datacenter.
		return cmp.Or(m.Datacenter, m.Name[strings.LastIndex(m.Name, ".")+1:])
	})
	for _, server := range cluster.AliveServers(members) {
		delete(failed, server.Datacenter)
	}
	var lost otherDatacenters
	for _, name := range slices.Sorted(maps.Keys(failed)) {
		lost.list = append(lost.list, datacenter{name: name, failed: failed[name]})
	}
	return lost.result()
}

// notFederated is for a server that was asked about the WAN, and knows no other datacenter.
func (e *examination) notFederated() report.Finding {
	fix := "join a server of another datacenter: consul-join ensure --wan SERVER"
	if e.self.WAN.ViaMeshGateways {
		fix = "a secondary datacenter joins the primary through its primary_gateways: check those addresses, and " +
			gatewaysFix
	}
	return NewFinding(report.CodeNotJoined, e.name(), e.name()+" has no other datacenter in its WAN pool", fix)
}

func (e *examination) probeOtherDatacenters(ctx context.Context) (o otherDatacenters) {
	if e.apiFailure != nil || !e.self.WAN.Advertise.IsValid() {
		return o
	}
	members := e.own.Members
	if e.Pool == cluster.LAN {
		briefly, cancel := context.WithTimeout(ctx, observe.Limit)
		defer cancel()
		members, _ = observe.ReadMembers(briefly, e.Agent, cluster.WAN) // without a list, they count as hidden
	}
	o.hidden = len(members) < e.self.WAN.Members
	servers := grouped(cluster.MembersWhere(members, func(m *cluster.Member) bool {
		return m.IsServer() && (m.Alive() || m.Status == cluster.StatusFailed) && m.Datacenter != e.self.Datacenter
	}), datacenterOf)
	names := cluster.First(datacentersProbed, slices.Sorted(maps.Keys(servers)))
	o.list = cluster.Each(ctx, names, func(ctx context.Context, name string) datacenter {
		return e.probeDatacenter(ctx, name, servers[name], o.hidden)
	})
	return o
}

func (e *examination) probeDatacenter(
	ctx context.Context, name string, servers []cluster.Member, hidden bool,
) datacenter {
	dc := datacenter{name: name, viaGateways: e.self.WAN.ViaMeshGateways}
	alive := cluster.AliveServers(servers)
	if len(alive) == 0 && !hidden {
		dc.failed = servers
		return dc
	}
	if !dc.viaGateways {
		dc.answers = cluster.Each(ctx, cluster.First(remoteServersProbed, alive), e.askAsTheAgentDoes)
	}
	if len(withOutcome(dc.answers, cluster.RPCUnreachable)) == len(dc.answers) {
		briefly, cancel := context.WithTimeout(ctx, observe.Limit)
		defer cancel()
		err := e.Agent.ReachDatacenter(briefly, name)
		dc.served = err == nil
		if !cluster.Expired(ctx) {
			dc.failure = consulapi.CallFailure(err)
		}
	}
	return dc
}
