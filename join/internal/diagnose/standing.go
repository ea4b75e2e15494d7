package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

const (
	checkListed  = "listed"
	checkInbound = "reachable"
)

// Standing is how the agent looks from another member's side.
type Standing struct {
	Witness *cluster.Member // whose pool was read; nil if none could be
	Entry   *cluster.Member // under the agent's name there; nil if there is none
	// Inbound is a ping of the advertised address by the witness.
	Inbound cluster.Echo
	// Doubted is set if a probe of the agent, over both UDP and TCP, was seen to have failed.
	Doubted bool
	// OwnPortCause says why this host could not connect to the advertised address, if so.
	OwnPortCause string
	WhyNot       string // there is no witness, or no ping
}

func (a *Agent) standing() Result {
	r := a.listed()
	r.Add(a.inbound(r.Has(report.CodeNotListed)))
	return r
}

func (a *Agent) listed() Result {
	s, own := &a.Standing, a.Self.In(a.Kind).Advertise
	standing, entry, witness := judge.StandingOf(s.Entry, a.Self.ID, own), s.Entry, "the catalog"
	switch node := a.Catalog.Node; {
	case s.Witness != nil:
		witness = s.Witness.Name
	case node == nil, !node.Found && a.Catalog.Guarded, node.Found && node.ID != a.Self.ID &&
		(node.IP == own.Addr() || !node.Alive):
		return skipped(checkListed, "%s", s.WhyNot)
	default:
		standing, entry = judge.InCatalog(&a.Self, *node)
	}

	var evidence string
	switch {
	case standing == judge.StandingUnknown && s.Witness == nil:
		return skipped(checkListed, "the catalog has this agent at %s, and may be out of date; %s", a.Catalog.Node.IP, s.WhyNot)
	case standing == judge.Listed:
		return passed(checkListed, "%s has this agent alive at %s", witness, own)
	case standing == judge.StandingUnknown:
		return skipped(checkListed, "the agent's address is not known")
	case standing == judge.NameTaken:
		message := fmt.Sprintf("%s has the name %s alive at %s, and this agent is at %s", witness, entry.Name, entry.Addr,
			own)
		if entry.ID == a.Self.ID {
			message += "; the node ID is the same too, so one is a clone of the other, unless this agent has just moved"
		}
		return failed(checkListed, refusal(report.CodeNameConflict, a.name(), message))
	case entry == nil:
		evidence = "does not list it"
	case entry.Addr != own:
		evidence = fmt.Sprintf("has it at %s (%s), not at %s; a name stays reserved for its old address for 30s", entry.Addr, entry.Status, own)
	case entry.Alive():
		evidence = "has it under its former node ID"
	default:
		evidence = "has it as " + entry.Status.String()
	}
	return failed(checkListed, refusal(report.CodeNotListed, a.name(),
		fmt.Sprintf("%s lists the cluster, but %s %s", a.name(), witness, evidence)))
}

func (a *Agent) inbound(unlisted bool) Result {
	s, own := &a.Standing, a.Self.In(a.Kind).Advertise
	var evidence []string
	if s.Inbound == cluster.EchoLost {
		evidence = append(evidence, fmt.Sprintf("a ping by %s gets no answer", s.Witness.Name))
	}
	if s.Doubted || unlisted {
		evidence = append(evidence, "the cluster takes this agent for failed")
	}
	if s.OwnPortCause != "" {
		evidence = append(evidence, fmt.Sprintf("a connection from this host fails too (%s)", s.OwnPortCause))
	}

	switch bind := a.Self.In(a.Kind).Bind.Addr(); {
	case s.Inbound == cluster.EchoHeard:
		return passed(checkInbound, "%s reaches this agent at %s", s.Witness.Name, own)
	case s.OwnPortCause != "" && bind.IsLoopback() && !own.Addr().IsLoopback():
		f := newFinding(report.CodeAdvertiseUnreachable, a.name(),
			fmt.Sprintf("no other host can reach %s at %s, which it advertises: it listens only on %s", a.name(), own, bind),
			"set bind_addr to an address of this host's network, or to 0.0.0.0; under -dev it is 127.0.0.1 unless set")
		if a.Alone {
			f.Severity = report.SeverityWarning // it may be meant to serve only this host
		}
		return failed(checkInbound, f)
	// Each sign alone has a harmless cause: blocked UDP, a restart, or a NAT that does not turn packets back.
	case len(evidence) > 1:
		setting, port := "advertise_addr", "ports.serf_lan"
		if a.Kind == cluster.WAN {
			setting, port = "advertise_addr_wan", "ports.serf_wan"
		}
		return failed(checkInbound, newFinding(report.CodeAdvertiseUnreachable, a.name(),
			fmt.Sprintf("members can't reach %s at %s, which it advertises: %s", a.name(), own, strings.Join(evidence, "; ")),
			fmt.Sprintf("set %s to an address that the other members can reach (in a container, the host's), "+
				"and open %s to it. "+
				"The port is advertised too: a container must publish it as %d, or have %s set to the port that it publishes",
				setting, bothProtocols(cluster.Member{Addr: own}), own.Port(), port)))
	case s.Inbound == cluster.EchoLost:
		return failed(checkInbound, newFinding(report.CodeUDPBlocked, a.name(),
			fmt.Sprintf("inbound UDP, from %s to %s at %s, is blocked: its pings get no answer. The agent stays alive only while TCP stands in, and hears news late", s.Witness.Name, a.name(), own),
			fmt.Sprintf("open %d/udp towards this host; a container's port must be published for UDP as well as TCP", own.Port())))
	}
	return skipped(checkInbound, "%s", cmp.Or(s.WhyNot, "time ran out"))
}
