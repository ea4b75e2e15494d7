package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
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

// EntryOf finds a name in a pool as Consul does, without regard to case. It prefers an alive twin.
func EntryOf(members []cluster.Member, name string) (entry *cluster.Member) {
	for i := range members {
		if m := &members[i]; strings.EqualFold(m.Name, name) && (entry == nil || m.Alive() && m.Name != name) {
			entry = new(*m)
		}
	}
	return entry
}

func (a *Agent) standing() Result {
	r := a.listed()
	r.Add(a.inbound(r.Has(codeNotListed)))
	return r
}

func (a *Agent) listed() Result {
	s, own := &a.Standing, a.Self.In(a.Kind).Advertise
	if s.Witness == nil {
		return a.listedInCatalog()
	}
	var evidence string
	switch entry := s.Entry; {
	case entry == nil:
		evidence = "does not list it"
	case entry.Addr != own && entry.Alive() && entry.ID != a.Self.ID:
		return failed(checkListed, refusal(cluster.ReasonNameConflict, a.name(),
			fmt.Sprintf("%s has the name %s alive at %s, and this agent is at %s", s.Witness.Name, entry.Name, entry.Addr, own)))
	case entry.Addr != own:
		evidence = fmt.Sprintf("has it at %s (%s), not at %s; a name stays reserved for its old address for 30s", entry.Addr, entry.Status, own)
	case !entry.Alive():
		evidence = "has it as " + entry.Status.String()
	default:
		return passed(checkListed, "%s has this agent alive at %s", s.Witness.Name, own)
	}
	return failed(checkListed, refusal(cluster.ReasonNotListed, a.name(),
		fmt.Sprintf("%s lists %s, but %[2]s %s", a.name(), s.Witness.Name, evidence)))
}

func (a *Agent) listedInCatalog() Result {
	node, own := a.Catalog.Node, a.Self.Addr.Addr()
	var evidence string
	switch {
	case node == nil || !node.Found && a.Catalog.Guarded:
		return skipped(checkListed, "%s", a.Standing.WhyNot)
	case !node.Found:
		evidence = "lacks it"
	case node.IP != own && node.Alive && node.ID != a.Self.ID:
		return failed(checkListed, refusal(cluster.ReasonNameConflict, a.name(),
			fmt.Sprintf("the catalog has the name %s alive at %s, and this agent is at %s", a.Self.Name, node.IP, own)))
	case node.ID != a.Self.ID:
		return skipped(checkListed, "%s", a.Standing.WhyNot)
	case node.IP != own:
		evidence = fmt.Sprintf("has it at %s, not at %s", node.IP, own)
	case !node.Alive:
		evidence = "has it as failed"
	default:
		return passed(checkListed, "the catalog has this agent alive at %s", own)
	}
	return failed(checkListed, refusal(cluster.ReasonNotListed, a.name(), fmt.Sprintf("%s has a leader, but the catalog %s", a.name(), evidence)))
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

	switch {
	case s.Inbound == cluster.EchoHeard:
		return passed(checkInbound, "%s reaches this agent at %s", s.Witness.Name, own)
	// Each sign alone has a harmless cause: blocked UDP, a restart, or a NAT that does not turn packets back.
	case len(evidence) > 1:
		setting := "advertise_addr"
		if a.Kind == cluster.WAN {
			setting += "_wan"
		}
		return failed(checkInbound, newFinding(cluster.CodeAdvertiseUnreachable, a.name(),
			fmt.Sprintf("members can't reach %s at %s, which it advertises: %s", a.name(), own, strings.Join(evidence, "; ")),
			fmt.Sprintf("set %s to an address that the other members can reach (in a container, the host's), and open %s to it", setting, bothProtocols(cluster.Member{Addr: own}))))
	case s.Inbound == cluster.EchoLost:
		return failed(checkInbound, newFinding(cluster.CodeUDPBlocked, a.name(),
			fmt.Sprintf("inbound UDP, from %s to %s at %s, is blocked: its pings get no answer. The agent stays alive only while TCP stands in, and hears news late", s.Witness.Name, a.name(), own),
			fmt.Sprintf("open %d/udp towards this host; a container's port must be published for UDP as well as TCP", own.Port())))
	}
	return skipped(checkInbound, "%s", cmp.Or(s.WhyNot, "time ran out"))
}
