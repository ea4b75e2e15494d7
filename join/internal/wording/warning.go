package wording

import (
	"fmt"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// Warnings lists what is amiss with an agent that is joined.
func (r Round) Warnings() []string {
	if !r.Verdict.Joined() {
		return nil
	}
	var warnings []string
	switch {
	case r.Verdict.Basis == rule.ByAllowAlone:
		warnings = append(warnings, "this agent is alone: no other target could be joined")
	case r.Verdict.Basis == rule.ByFormerMember:
		warnings = append(warnings, "the targets match only failed or left members: the target list may be stale, "+
			"so check that it names the servers that run now")
	case r.Pool == cluster.WAN || r.HasLeader():
	case r.StatusFailed():
		warnings = append(warnings, "no leader is known: the servers did not answer the status API"+r.statusWords())
	case r.hasNoServer():
		warnings = append(warnings, "the pool has no alive server, and so no leader: start the servers if they "+
			"are down. If they run, give their addresses as targets to consul-join ensure or watch")
	default:
		warnings = append(warnings, "the cluster has no leader; if that lasts, run consul-join doctor")
	}
	// With a leader a round may end before it reaches a refused address, so
	// only Details speaks of them then.
	if !r.HasLeader() {
		warnings = append(warnings, r.refusal()...)
	}
	return warnings
}

func (r Round) hasNoServer() bool {
	return len(r.Members.Servers) == 0 && !r.Self.IsServer() && !r.Members.Filtered
}

func (r Round) refusal() []string {
	if !r.Verdict.Joined() || r.Counts.Refusal == "" {
		return nil
	}
	return []string{r.diagnoseRefusal(r.Counts.Refusal).Message}
}

// Details lists what only a look at every address shows: refusals, and where
// the targets' pools disagree with the agent's account of itself.
func (r Round) Details() []string {
	if r.Self == nil || r.Members == nil {
		return r.unconfirmed()
	}
	own := r.Self.In(r.Pool).Advertise
	warnings := append(r.refusal(), r.unconfirmed()...)
	for i, a := range r.Addresses {
		s := r.Seen[a.AddrPort]
		if s == nil || !s.Readable() || s.WAN != (r.Pool == cluster.WAN) {
			continue
		}
		switch entry := s.OwnEntry; {
		case entry == nil:
			if !r.Judged[i].Outside() && r.Judged[i].State != report.StateSelf {
				warnings = append(warnings, "the cluster does not list this agent, although this agent sees the cluster's "+
					"members; if that lasts, run consul-join doctor")
			}
		case entry.Addr != own:
			warnings = append(warnings, fmt.Sprintf("the cluster has the name %s at another address, %s (%s), and this agent is at %s",
				entry.Name, entry.Addr, entry.Status, own))
		case !entry.Alive():
			warnings = append(warnings, fmt.Sprintf("the cluster sees this agent as %s: if that lasts, check that %[2]d/tcp and %[2]d/udp are open towards it",
				entry.Status, own.Port()))
		}
	}
	return warnings
}
