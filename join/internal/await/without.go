package await

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// checkWithout checks that the named servers are gone.
func (w *waiter) checkWithout(
	ctx context.Context, self *cluster.Self, denial *report.Error, raft cluster.Raft, parts *conditionParts,
) *report.Error {
	if denial != nil {
		return w.denied(denial)
	}
	members, err := observe.ReadMembers(ctx, w.Agent, cluster.LAN)
	if err != nil {
		return err
	}
	if filtered(members, self, cluster.LAN) {
		return w.denied(report.Fail(report.CodeMembersFiltered, "the ACL token hides some members, "+
			"so consul-join can't tell who has gone").
			WithHint(needNodeRead))
	}
	peers := make([]cluster.RaftPeer, len(raft.Peers))
	for i, addr := range raft.Peers {
		peers[i].Addr = addr
	}
	if sameAddresses(self.RaftPeers, raft.Peers) {
		peers = self.RaftPeers // with their IDs
	}
	leaderAnswers := raft.Leader.IsValid() && observe.ReachLeader(ctx, w.Agent) == nil

	for _, node := range w.Without {
		named := func(m cluster.Member) bool {
			return strings.EqualFold(m.Name, node) || strings.EqualFold(m.ID, node) || m.Addr.Addr().String() == node
		}
		known := slices.ContainsFunc(members, named)
		why := stillThere(named, members, peers)
		if why == "" && !leaderAnswers {
			why = "there is no leader to say who the Raft peers are"
		}
		switch {
		case why != "":
			parts.add(false, explained(node+" to leave", why))
			parts.hint = cmp.Or(parts.hint, "run consul leave on "+node+"; if it is dead, run consul force-leave "+
				nameOr(node, named, members)+" on another server")
		case known:
			parts.add(true, "no server "+node)
		default:
			parts.add(true, explained("no server "+node, "not even a failed or left one; check the spelling"))
		}
	}
	return nil
}

// nameOr gives the node name, which force-leave needs, of a server that may have been given by its ID or address.
func nameOr(given string, named func(cluster.Member) bool, members []cluster.Member) string {
	if i := slices.IndexFunc(members, named); i >= 0 {
		return members[i].Name
	}
	return given
}

// stillThere says what is left of a server, if anything.
func stillThere(named func(cluster.Member) bool, members []cluster.Member, peers []cluster.RaftPeer) string {
	var traces []string
	if slices.ContainsFunc(members, func(m cluster.Member) bool { return named(m) && m.Alive() }) {
		traces = append(traces, "it is an alive member")
	}
	for _, peer := range peers {
		member := memberOf(peer, members)
		switch {
		case member == nil:
			// Gossip forgets the dead, and never tells a newcomer of them.
			traces = append(traces, "it may be the Raft peer "+peer.Addr.String()+", which is not in the member list")
		case named(*member):
			traces = append(traces, "it is a Raft peer")
		}
	}
	return strings.Join(traces, "; ")
}
