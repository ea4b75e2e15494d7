package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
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
	var findings []report.Finding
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

// LostDatacenters finds, in a WAN pool's list, those that have failed servers and no alive one.
func LostDatacenters(members []cluster.Member) Result {
	failed := map[string][]cluster.Member{}
	for _, m := range cluster.MembersWhere(members, func(m *cluster.Member) bool {
		return m.Status == cluster.StatusFailed
	}) {
		// From outside, a member that is long gone has only its name, which ends in its datacenter.
		name := cmp.Or(m.Datacenter, m.Name[strings.LastIndex(m.Name, ".")+1:])
		failed[name] = append(failed[name], m)
	}
	for _, server := range cluster.AliveServers(members) {
		delete(failed, server.Datacenter)
	}
	var lost []Datacenter
	for _, name := range slices.Sorted(maps.Keys(failed)) {
		lost = append(lost, Datacenter{Name: name, Failed: failed[name]})
	}
	return Federation(lost, false)
}

// Call is what came of having the servers of one datacenter pass a request on to another.
type Call struct {
	From, To string
	Failure  string // empty if it was answered
}

// CutDatacenters finds those that another can't call or, where no call could be made, can't reach at all.
func CutDatacenters(calls []Call, paths []cluster.Path) Result {
	type link struct{ from, to string }
	causes, works := map[link]string{}, map[link]bool{}
	for _, path := range paths {
		if l := (link{path.From.Datacenter, path.To.Datacenter}); l.from != l.to && path.Broken() {
			causes[l] = "none of its servers reaches one there"
		} else if path.State == report.PathOK {
			works[l] = true
		}
	}
	for _, call := range calls {
		l := link{call.From, call.To}
		causes[l], works[l] = call.Failure, call.Failure == ""
	}
	var findings []report.Finding
	for l, cause := range causes {
		if !works[l] {
			findings = append(findings, newFinding(report.CodeRPCUnreachable, l.to,
				fmt.Sprintf("no request from %s can reach %s: %s", l.from, l.to, cause),
				"open the RPC port (8300/tcp) and the WAN's (8302/tcp and 8302/udp) between their servers; "+
					"consul-join doctor --wan on one of them tests each"))
		}
	}
	switch slices.SortFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Message, b.Message) }); {
	case len(findings) > 0:
		return failed(checkWANRPC, findings...)
	case len(calls) > 0:
		return passed(checkWANRPC, "each of %d calls from one datacenter to another was answered", len(calls))
	}
	return Result{}
}

func (dc *Datacenter) open() bool {
	return len(with(dc.Answers, cluster.RPCAnswered, cluster.RPCOpen)) > 0
}

func (dc *Datacenter) findings() []report.Finding {
	switch {
	case len(dc.Failed) > 0:
		fix := "start them, or open the WAN's gossip port for TCP and UDP, both ways"
		if dc.ViaGateways {
			fix = "start them, or " + gatewaysFix
		}
		return []report.Finding{newFinding(report.CodeRPCUnreachable, dc.Name,
			fmt.Sprintf("no request can reach %s, since the WAN has all its servers as failed: %s", dc.Name, listed(dc.Failed, atGossipPort)),
			fix+". If the datacenter is gone for good, run consul force-leave on each of those names")}
	case dc.ViaGateways && dc.StatusError != "":
		return []report.Finding{newFinding(report.CodeRPCUnreachable, dc.Name,
			fmt.Sprintf("calls to %s through the mesh gateways fail: %s", dc.Name, dc.StatusError), gatewaysFix)}
	case dc.open():
		return rpcFindings(dc.Answers, report.SeverityWarning)
	case dc.Served:
		return nil
	}
	return rpcFindings(dc.Answers, report.SeverityError)
}

// notFederated is for a server that was asked about the WAN, and knows no other datacenter.
func (a *Agent) notFederated() report.Finding {
	fix := "join one: consul-join ensure --wan SERVER"
	if a.Self.WAN.ViaMeshGateways {
		fix = "a secondary datacenter joins the primary through its primary_gateways: check those addresses, and " + gatewaysFix
	}
	return newFinding(report.CodeNotJoined, a.name(), a.name()+" has no other datacenter on the WAN", fix)
}
