package diagnose

import (
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const (
	checkWANRPC = "wan rpc"
	gatewaysFix = "check that the mesh gateways of both datacenters run, are registered with the meta consul-wan-federation = 1, and reach each other"
)

// Datacenter is another datacenter, as a server on the WAN sees it.
type Datacenter struct {
	Name    string
	Answers []cluster.ServerAnswer
	// Failed has its servers, if none of them is alive.
	Failed []cluster.Member
	// ViaGateways is set where calls go through mesh gateways, so that only the local server can make one.
	ViaGateways bool
	// Served is set where the local server was seen to get an answer from there, and StatusError where it got none.
	Served      bool
	StatusError string
}

// Federation says whether the servers of other datacenters can be called. hidden is set where ACLs may hide some.
func Federation(others []Datacenter, hidden bool) Result {
	var findings []cluster.Finding
	var reached, unknown []string
	for _, dc := range others {
		switch found := dc.findings(); {
		case len(found) > 0:
			findings = append(findings, found...)
		case dc.open() || dc.ViaGateways && dc.Served:
			reached = append(reached, dc.Name)
		default:
			unknown = append(unknown, dc.Name)
		}
	}
	switch {
	case len(findings) > 0:
		return failed(checkWANRPC, findings...)
	case hidden:
		return skipped(checkWANRPC, `ACLs hide members of the WAN; pass the recovery token, or one with node_prefix "" read`)
	case len(unknown) > 0:
		return skipped(checkWANRPC, "the servers of %s can't be called directly from here, as behind mesh gateways", strings.Join(unknown, ", "))
	case len(reached) > 0:
		return passed(checkWANRPC, "reached the servers of %s", strings.Join(reached, ", "))
	}
	return Result{}
}

func (dc *Datacenter) open() bool {
	return len(with(dc.Answers, cluster.RPCAnswered, cluster.RPCOpen)) > 0
}

func (dc *Datacenter) findings() []cluster.Finding {
	switch {
	case len(dc.Failed) > 0:
		fix := fmt.Sprintf("start them, or open %s both ways", bothProtocols(dc.Failed[0]))
		if dc.ViaGateways {
			fix = "start them, or " + gatewaysFix
		}
		return []cluster.Finding{newFinding(cluster.CodeRPCUnreachable, dc.Name,
			fmt.Sprintf("no request can reach %s, since the WAN has all its servers as failed: %s", dc.Name, listed(dc.Failed, atGossipPort)),
			fix+". If the datacenter is gone for good, run consul force-leave on each of those names")}
	case dc.ViaGateways && dc.StatusError != "":
		return []cluster.Finding{newFinding(cluster.CodeRPCUnreachable, dc.Name,
			fmt.Sprintf("calls to %s through the mesh gateways fail: %s", dc.Name, dc.StatusError), gatewaysFix)}
	case dc.open():
		return rpcFindings(dc.Answers, cluster.SeverityWarning)
	case dc.Served:
		return nil
	}
	return rpcFindings(dc.Answers, cluster.SeverityError)
}

// notFederated is for a server that was asked about the WAN, and knows no other datacenter.
func (a *Agent) notFederated() cluster.Finding {
	fix := "join one: consul-join ensure --wan SERVER"
	if a.Self.WAN.ViaMeshGateways {
		fix = "a secondary datacenter joins the primary through its primary_gateways: check those addresses, and " + gatewaysFix
	}
	return newFinding(codeNotJoined, a.name(), a.name()+" has no other datacenter on the WAN", fix)
}
