package preflight

import (
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

const (
	identityCheck = "identity"
	noPool        = "no address led to a pool that this agent could join"
)

func (s *start) hasName(m *cluster.Member) bool { return judge.HasName(m, s.self.Name) }

func (s *start) hasID(m *cluster.Member) bool { return judge.HasID(m, s.self.ID) }

// rivals are the alive members with the agent's name or ID. Its own entry from before a restart is one.
func (s *start) rivals(pools []*observe.Pool) (rivals []cluster.Member) {
	for _, p := range pools {
		// An entry with its ID under another name shows that a flag names the agent.
		namedByFlag := s.nameIsHosts && slices.ContainsFunc(p.Members, func(m cluster.Member) bool {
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

func (s *start) checkIdentity(pools []*observe.Pool) checks.Result {
	switch {
	case s.self.Name == "":
		return checks.Skipped(identityCheck, "the agent's files were not read; run as root, or as Consul's user")
	case len(pools) == 0:
		return checks.Skipped(identityCheck, noPool)
	case spanDatacenters(pools):
		return checks.Skipped(identityCheck, noDatacenter)
	}
	var findings []report.Finding
	var silent []cluster.Member
	for _, rival := range s.rivals(pools) {
		visit, visited := s.pools.Looks[rival.Addr]
		switch {
		case s.isOwn(rival.Addr), s.runsAs(rival), s.isRunningAgent(rival):
		case visited && judge.AnswersAs(visit, rival):
			findings = append(findings, s.conflict(rival))
		default:
			silent = append(silent, rival)
		}
	}
	switch {
	case len(findings) > 0:
		return checks.Failed(identityCheck, findings...)
	case len(silent) > 0:
		return checks.Skipped(identityCheck,
			"%s (%s) is listed alive but does not answer, so it is assumed to be this agent's own entry from before a restart",
			silent[0].Name, silent[0].Addr)
	case s.self.ID == "":
		return checks.Passed(identityCheck, "no other agent is named %s; no node ID was found to compare", s.self.Name)
	}
	return checks.Passed(identityCheck, "no other agent is named %s, or has its node ID", s.self.Name)
}

// answersAsTwin reports whether a member with the agent's name and node ID runs. It is a clone, or the agent itself.
func (s *start) answersAsTwin(m cluster.Member) bool {
	visit, visited := s.pools.Looks[m.Addr]
	return visited && s.hasName(&m) && s.hasID(&m) && judge.AnswersAs(visit, m)
}

// runsAs reports whether the agent already runs, and is the rival. An agent
// always lists its own name at the address that it advertises.
func (s *start) runsAs(rival cluster.Member) bool {
	return s.hasName(&rival) && s.hasID(&rival) && judge.AnswersAs(s.ownPort, rival)
}

func (s *start) conflict(rival cluster.Member) report.Finding {
	const newID = "its own node ID: delete node-id from its data directory, and node_id from its files"
	code, fix := report.CodeNameConflict, "its own node_name (and, on a cloned host, "+newID+")"
	message := fmt.Sprintf("an agent named %s already runs at %s", rival.Name, rival.Addr)
	switch {
	case !s.hasName(&rival):
		code, fix = report.CodeNodeIDConflict, newID
		message = fmt.Sprintf("%s, which runs at %s, has this agent's node ID", rival.Name, rival.Addr)
	case s.hasID(&rival):
		message += ", with the same node ID: this host is its clone, and would displace it from the catalog"
		fix = "its own node_name, and " + newID
	case s.nameIsHosts:
		message += "; no file sets node_name, so this agent takes the host's name"
	}
	return checks.NewError(code, rival.Name, message,
		"give this agent "+fix+". Stop the other agent only if this one is meant to replace it")
}
