package wording

import (
	"fmt"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// denial words the cluster's no, if it has said one.
func (r Round) denial() *report.Error {
	l, own := r.Listing, r.Self
	if l.Membership != rule.NotListed && l.Membership != rule.NameTaken {
		return nil
	}
	source := "the catalog"
	if l.ByLook {
		source = "the pool at " + l.Witness.String()
	}
	start := fmt.Sprintf("%s sees the cluster's members, but %s", own.NameIn(r.Pool), source)
	moved := l.Entry != nil && l.Entry.Addr.Addr() != own.In(r.Pool).Advertise.Addr()

	problem := &report.Error{Reason: report.CodeNotListed}
	switch {
	case l.Membership == rule.NameTaken && (moved || l.ByLook):
		return report.Fail(report.CodeNameConflict, "%s has that name alive at %s", start, l.Entry.Addr).
			WithHint("give this agent its own node_name; or, if it is meant to replace the other agent, stop " +
				"that one. Then restart this agent, because the conflict may have shut its gossip down. If the " +
				"other agent no longer exists, remove it from the catalog")
	case l.Membership == rule.NameTaken:
		return report.Fail(report.CodeNameConflict, "%s has that name under another node ID, %s", start, l.Entry.ID).
			WithHint("if this host was re-imaged, give it its old node_id, or remove the old node from the catalog")
	case l.Entry == nil:
		problem.Message = start + " does not list it; if its IP address has just changed, this passes in 30 s, " +
			"once Consul frees the name"
	case moved:
		problem.Message = fmt.Sprintf("%s has it %s at its old address, %s; Consul reserves the name for that address for 30 s", start, l.Entry.Status, l.Entry.Addr)
	case l.Entry.Alive():
		problem.Message = fmt.Sprintf("%s still has its former node ID, %s", start, l.Entry.ID)
	default:
		problem.Message = fmt.Sprintf("%s has it as %s", start, l.Entry.Status)
	}
	if j := l.Rejoin; j.State == report.StateRefused || j.State == report.StateUnreachable {
		problem.Message += fmt.Sprintf("; it can't join %s again: %s", l.Witness, r.Address(l.Witness, j))
		problem.Hint = "run consul-join survey to see whether the servers are still one cluster; if they are, see that " +
			"this agent can reach them, and that this user can read its gossip key"
	}
	return problem
}

// unconfirmed says what would confirm an agent that is joined in its own view only.
func (r Round) unconfirmed() []string {
	if !r.Verdict.Joined() || r.Verdict.Basis == rule.ByAllowAlone || r.Listing.Membership == rule.Listed {
		return nil
	}
	const start = "not confirmed by the cluster: "
	const token = `a token with node "NODE" read, such as the agent's own`
	switch s := r.Seen[r.Listing.Witness]; {
	case r.Self == nil:
		return []string{start + `ACLs hide the agent's name; a token with agent "NODE" read would confirm it`}
	case s == nil:
		return []string{start + "no other member could be asked"}
	case s.Outcome == cluster.LookKeyless && r.HasLeader() && (r.Catalog == nil || !r.Catalog.Alive):
		return []string{start + "the GossipKeyFile option would confirm it, and so would " + token}
	case s.Outcome == cluster.LookKeyless:
		return []string{start + "the GossipKeyFile option would confirm it"}
	default:
		return []string{fmt.Sprintf("%san answer from %s would confirm it, but %s", start, r.Listing.Witness, Seen(s))}
	}
}

// Choice warns of a join that was chosen among several clusters.
func (r Round) Choice() []string {
	if !r.Rival.IsValid() {
		return nil
	}
	size := func(addr netip.AddrPort) string {
		return fmt.Sprintf("%s (%s)", addr, cluster.Count(len(r.Seen[addr].Servers), "server", "servers"))
	}
	return []string{fmt.Sprintf("the targets lead to several clusters: %s was chosen over %s; correct the targets, "+
		"so that they name only one", size(r.Target), size(r.Rival))}
}
