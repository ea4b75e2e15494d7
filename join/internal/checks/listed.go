package checks

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

const checkListed = "listed"

// witnessView is how the agent looks from another member's side.
type witnessView struct {
	witness *cluster.Member // whose member list was read; nil if none could be
	entry   *cluster.Member // under the agent's name there; nil if there is none
	whyNot  string          // there is no witness
	// namesakes have the agent's name in another letter case. A member that joins is not told of those that are gone.
	namesakes []cluster.Member
}

// checkListed says whether the cluster has this agent alive at its address, by another member's list or the catalog.
func (e *examination) checkListed(context.Context) Result {
	var catalog *catalogView
	if e.witnessed().witness == nil {
		catalog = e.catalog()
		if catalog.node != nil && !catalog.node.Alive && e.commit().Broken() {
			return Skipped(checkListed, "the catalog does not have this agent alive, and nothing can be written to it")
		}
	}
	return e.mootIfAlone(e.listedBy(e.witnessed(), catalog))
}

func (e *examination) listedBy(w *witnessView, catalog *catalogView) Result {
	own := e.gossip().Advertise
	membership, entry, source := judge.MembershipOf(w.entry, e.self.ID, own), w.entry, "the catalog"
	switch {
	case w.witness != nil:
		source = w.witness.Name
	case catalog.node == nil, !catalog.node.Found && catalog.guarded, e.isReimaged(catalog.node):
		return Skipped(checkListed, "%s", w.whyNot)
	default:
		membership, entry = judge.InCatalog(&e.self, *catalog.node)
	}

	var evidence string
	switch {
	case membership == judge.Listed:
		return Passed(checkListed, "%s lists this agent as alive at %s", source, own)
	case membership == judge.MembershipUnknown && w.witness == nil:
		return Skipped(checkListed, "the catalog has this agent at %s, "+
			"and may be out of date; %s", catalog.node.IP, w.whyNot)
	case membership == judge.MembershipUnknown:
		return Skipped(checkListed, "the agent's address is not known")
	case membership == judge.NameTaken:
		message := fmt.Sprintf("%s lists another agent named %s as alive at %s, "+
			"and this agent is at %s", source, entry.Name, entry.Addr, own)
		if entry.ID == e.self.ID {
			message += "; the node ID is the same too, so one is a clone of the other, unless this agent has just moved"
		}
		return Failed(checkListed, NewFinding(report.CodeNameConflict, e.name(), message, ""))
	case entry == nil:
		evidence = "does not list it"
	case entry.Addr != own:
		evidence = fmt.Sprintf("lists it at %s (%s), not at %s; Consul keeps a name reserved for its old "+
			"address for 30s",
			entry.Addr, entry.Status, own)
	case entry.Alive():
		evidence = "lists it under its former node ID"
	default:
		evidence = "lists it as " + entry.Status.String()
	}
	return Failed(checkListed, NewFinding(report.CodeNotListed, e.name(),
		fmt.Sprintf("%s sees the cluster's members, but %s %s", e.name(), source, evidence), ""))
}

// isReimaged is for a node in the catalog that is this host's former self, which the catalog's own check reports.
func (e *examination) isReimaged(node *cluster.CatalogNode) bool {
	return node.Found && node.ID != e.self.ID && (node.IP == e.self.Addr.Addr() || !node.Alive)
}

func (e *examination) askWitnesses(ctx context.Context) *witnessView {
	const witnessesAsked = 2
	members := e.membersToProbe(e.own.Members)
	switch {
	case e.apiFailure != nil:
		return &witnessView{whyNot: whoUnknown}
	case len(members) == 0 && !e.own.Partial:
		return &witnessView{whyNot: e.whyNoMembers()}
	}
	return e.readLists(ctx, cluster.First(witnessesAsked, members))
}

// readLists prefers a witness that has the agent alive at its address.
func (e *examination) readLists(ctx context.Context, witnesses []cluster.Member) *witnessView {
	w := &witnessView{whyNot: cmp.Or(e.prober.Keyless, "no other member's list could be read")}
	looks := cluster.Each(ctx, witnesses, func(ctx context.Context, m cluster.Member) cluster.Look {
		return e.prober.Look(ctx, m.Addr)
	})
	isNamesake := func(m *cluster.Member) bool { return m.Name != e.self.Name && strings.EqualFold(m.Name, e.self.Name) }
	for i, look := range looks {
		if look.Outcome != cluster.LookRead || e.Pool == cluster.LAN && e.self.InOtherSubpool(look.Members) {
			continue
		}
		w.namesakes = cluster.MembersWhere(look.Members, isNamesake)
		w.namesakes = append(w.namesakes, cluster.MembersWhere(look.Departed, isNamesake)...)
		w.witness, w.entry = &witnesses[i], judge.Summarize(look, &e.self, e.Pool).OwnEntry
		if w.entry != nil && w.entry.Addr == e.gossip().Advertise && w.entry.Alive() {
			break
		}
	}
	return w
}
