package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const checkIdentity = "identity"

func (s *Start) hasName(m *cluster.Member) bool {
	return s.Self.Name != "" && strings.EqualFold(m.Name, s.Self.Name)
}

func (s *Start) hasID(m *cluster.Member) bool { return s.Self.ID != "" && m.ID == s.Self.ID }

// rivals are the alive members with the agent's name or ID. Its own entry from before a restart is one.
func (s *Start) rivals(pools []*Surveyed) (rivals []cluster.Member) {
	for _, p := range pools {
		// An entry with its ID under another name shows that a flag names the agent.
		namedByFlag := s.NameIsHosts && slices.ContainsFunc(p.Members, func(m cluster.Member) bool {
			return s.hasID(&m) && !s.hasName(&m)
		})
		for _, m := range p.Members {
			known := func(r cluster.Member) bool { return r.Name == m.Name && r.Addr == m.Addr }
			if m.Alive() && (s.hasID(&m) || s.hasName(&m) && !namedByFlag) && !slices.ContainsFunc(rivals, known) {
				rivals = append(rivals, m)
			}
		}
	}
	return rivals
}

// RivalAddresses are where the targets' pools have the agent's name or ID alive.
func (s *Start) RivalAddresses() (addrs []netip.AddrPort) {
	for _, rival := range s.rivals(s.poolsOf(s.Ways)) {
		addrs = append(addrs, rival.Addr)
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.Compact(addrs)
}

// answersAs reports whether the agent that gave a list is that member. Another
// agent that has taken over its address would list itself there too.
func answersAs(look cluster.Look, member cluster.Member) bool {
	there := cluster.MembersWhere(look.Members, func(m *cluster.Member) bool { return m.Alive() && m.Addr == member.Addr })
	return len(there) == 1 && there[0].Name == member.Name && there[0].ID == member.ID && !there[0].Suspect
}

func (s *Start) identity(pools []*Surveyed) Result {
	switch {
	case s.Self.Name == "":
		return skipped(checkIdentity, "the agent's files were not read; run as root, or as Consul's user")
	case len(pools) == 0:
		return skipped(checkIdentity, "no pool could be read")
	case inDoubt(pools):
		return skipped(checkIdentity, noDatacenter)
	}
	var findings []report.Finding
	var silent []cluster.Member
	for _, rival := range s.rivals(pools) {
		i := slices.IndexFunc(s.Visits, func(l cluster.Look) bool { return l.Addr == rival.Addr })
		switch {
		case i < 0, s.runsAs(rival):
		case answersAs(s.Visits[i], rival):
			findings = append(findings, s.conflict(rival))
		default:
			silent = append(silent, rival)
		}
	}
	switch {
	case len(findings) > 0:
		return failed(checkIdentity, findings...)
	case len(silent) > 0:
		return skipped(checkIdentity, "%s is listed alive but does not answer, so it is taken for this agent before a restart", listed(silent, atGossipPort))
	case s.Self.ID == "":
		return passed(checkIdentity, "no other agent is named %s; no node ID was found to compare", s.Self.Name)
	}
	return passed(checkIdentity, "no other agent is named %s, or has its node ID", s.Self.Name)
}

// runsAs reports whether the agent already runs, and is the rival. An agent
// always lists its own name at the address that it advertises.
func (s *Start) runsAs(rival cluster.Member) bool {
	return s.hasName(&rival) && s.hasID(&rival) && answersAs(s.OwnPort, rival)
}

func (s *Start) conflict(rival cluster.Member) report.Finding {
	const newID = "its own node ID: delete node-id from its data directory, and node_id from its files"
	code, message, fix := report.CodeNameConflict, fmt.Sprintf("an agent named %s already runs at %s", rival.Name, rival.Addr), "its own node_name"
	switch {
	case !s.hasName(&rival):
		code, message, fix = report.CodeNodeIDConflict, fmt.Sprintf("%s, which runs at %s, has this agent's node ID", rival.Name, rival.Addr), newID
	case s.hasID(&rival):
		message, fix = message+", with the same node ID: this host is its clone, and would displace it from the catalog", fix+", and "+newID
	case s.NameIsHosts:
		message += "; no file sets node_name, so this agent takes the host's name"
	}
	return newError(code, rival.Name, message, "stop the other agent, or give this one "+fix)
}
