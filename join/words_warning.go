package join

import (
	"fmt"
	"slices"
)

// warn lists what is amiss without being the verdict.
func (r *round) warn(d decision) []string {
	warnings := append([]string{}, r.warnings...)
	succeeded := d.verdict.reason.ExitCode() == exitOK
	for _, a := range r.targets.answers {
		if warning := a.target.Warning(); warning != "" {
			warnings = append(warnings, warning)
		}
		for _, warning := range a.Warnings {
			warnings = append(warnings, fmt.Sprintf("%s: %s", a.target, warning))
		}
		// A failure shows these beside each target instead.
		if cause := r.lookupFailure(a); succeeded && cause != "" {
			warnings = append(warnings, fmt.Sprintf("%s did not resolve: %s", a.target, cause))
		} else if succeeded && len(a.Dropped) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: dropped %s outside --allow-cidr, such as %s",
				a.target, count(len(a.Dropped), "address", "addresses"), a.Dropped[0].IP))
		}
	}
	if d.verdict.ground != notJoined {
		warnings = append(warnings, r.warnOfMembership(d)...)
	}
	if r.purpose == explaining && r.self != nil && r.roster != nil {
		warnings = append(warnings, r.warnOfClustersView(d)...)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func (r *round) warnOfMembership(d decision) []string {
	var warnings []string
	switch {
	case d.verdict.ground == byAllowAlone:
		warnings = append(warnings, "this agent is alone: no other target could be joined")
	case d.verdict.ground == byFormerMember:
		warnings = append(warnings, "the targets match only failed or left members: the target list may be stale")
	case r.Pool == WAN || r.hasLeader():
	case r.statusFailed():
		warnings = append(warnings, "no leader is known: the servers did not answer the status API")
	case len(r.roster.servers) == 0 && !r.self.isServer() && !r.roster.filtered:
		warnings = append(warnings, "the pool has no alive server, and so no leader")
	default:
		warnings = append(warnings, "the cluster has no leader")
	}
	// Step 1 may or may not have got as far as such an address, so only a
	// round that is sure to see them all speaks of them.
	if d.tally.refusal != "" && (r.purpose == explaining || !r.hasLeader()) {
		d.verdict.reason = d.tally.refusal
		warnings = append(warnings, r.diagnoseRefusal(d).Message)
	}
	return warnings
}

// warnOfClustersView compares what the targets' pools say of the agent with
// what it says of itself.
func (r *round) warnOfClustersView(d decision) []string {
	own := r.self.gossip(r.Pool).Advertise
	var warnings []string
	for i, a := range r.addresses {
		s := r.sights[a.AddrPort]
		if s == nil || !s.readable() || s.wan != (r.Pool == WAN) {
			continue
		}
		switch entry := s.ownEntry; {
		case entry == nil:
			if !d.findings[i].outside() && d.findings[i].state != StateSelf {
				warnings = append(warnings, "the cluster does not list this agent, although this agent lists the cluster")
			}
		case entry.Addr != own:
			warnings = append(warnings, fmt.Sprintf("the cluster has the name %s at another address, %s (%s), and this agent is at %s",
				entry.Name, entry.Addr, entry.Status, own))
		case !entry.alive():
			warnings = append(warnings, fmt.Sprintf("the cluster sees this agent as %s: if that lasts, check that %[2]d/tcp and %[2]d/udp are open towards it",
				entry.Status, own.Port()))
		}
	}
	return warnings
}
