package rule

import (
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// Step 4, second half: whether the cluster lists the agent.

// The kinds of membership, as the judge has them.
const (
	MembershipUnknown = judge.MembershipUnknown
	Listed            = judge.Listed
	NotListed         = judge.NotListed
	NameTaken         = judge.NameTaken
)

// Listing is the cluster's view of the agent, and where it came from.
type Listing struct {
	Membership judge.Membership
	Entry      *cluster.Member // under the agent's name; nil if there is none
	Witness    netip.AddrPort  // the member that was looked at, if one was
	ByLook     bool            // the membership is the witness's word, not the catalog's
	CutShort   bool            // time ran out before the cluster could be asked
	// Rejoin is what the rule makes of joining the witness again, where the agent is not listed.
	Rejoin Judgement
}

func (l Listing) denies() bool { return l.Membership == NotListed || l.Membership == NameTaken }

func (f *Facts) leadsItself() bool {
	return f.Self.IsServer() && f.Raft.Leader == cluster.RPCAddr(&f.Self.Member)
}

// LeaderInDoubt reports whether the catalog has said no in this round, or the agent does not list its leader.
func (f *Facts) LeaderInDoubt() bool {
	return f.Doubt.denies() || f.Members != nil && !f.Members.Filtered && f.Members.leader(f.Raft.Leader) == nil
}

// nameMayBeContested reports whether the catalog's yes needs a look behind it. The catalog keeps a name
// for its first holder, even while the leader's member list has another agent under it.
func (f *Facts) nameMayBeContested() bool {
	lan := &f.Self.LAN
	// The loser of a vote on a name goes on gossiping for some seconds.
	hasVoted := lan.QueryClock > max(1, f.Memory.queriesSettled)
	// A name can change hands while there is no leader. In a large pool, these looks would swamp the new one.
	hasNewLeader := f.Memory.queriesSeen > 0 && f.Raft.Leader != f.Memory.joinedUnder && lan.Members < standInsFrom
	// Raft reaches a server that gossip does not.
	missesPeers := f.Self.IsServer() && lan.Alive() < len(f.Raft.Peers)
	return f.Pool == cluster.LAN && (hasVoted || hasNewLeader || missesPeers)
}

// hasJustVoted is the same since this process's last round. Its first can't tell how old a vote is.
func (f *Facts) hasJustVoted() bool {
	return f.Memory.queriesSeen > 0 && f.Self.LAN.QueryClock > f.Memory.queriesSeen
}

// aclsClose reports whether ACLs deny the catalog, or may be hiding the node in it.
func (f *Facts) aclsClose(c CatalogAnswer) bool {
	return c.Outcome == CatalogDenied || c.Outcome == CatalogRead && !c.Found && f.Self.ACLs
}

func (f *Facts) catalogListing() Listing {
	c := f.Catalog
	if c == nil || c.Outcome == CatalogFailed || f.aclsClose(*c) {
		return Listing{}
	}
	membership, entry := judge.InCatalog(f.Self, c.CatalogNode)
	if membership == Listed && c.GossipClosed {
		return Listing{} // a clone with the same ID puts its own address beside the original's serfHealth
	}
	return Listing{Membership: membership, Entry: entry}
}

// poolListing is the word of a pool that was read. It comes before the
// catalog's, which lags, and keeps the old ID of a host that was re-imaged.
func (f *Facts) poolListing(witness netip.AddrPort) Listing {
	s := f.Seen[witness]
	if s.OtherSubpool {
		return Listing{Witness: witness}
	}
	membership := judge.MembershipOf(s.OwnEntry, f.Self.ID, f.Self.In(f.Pool).Advertise)
	return Listing{Membership: membership, Entry: s.OwnEntry, Witness: witness, ByLook: true}
}

// rejoin judges a witness that does not list the agent, as any other pool is judged.
func (f *Facts) rejoin(witness netip.AddrPort) Judgement {
	a, s := cluster.Address{AddrPort: witness}, f.Seen[witness]
	var j Judgement
	switch {
	case s == nil:
		return Judgement{State: report.StateUnchecked}
	case s.wantsKey():
		j = f.relate(a, s)
	case !s.Readable():
		return Judgement{State: report.StateUnreachable, Reason: s.Failure.Reason, Cause: s.Failure}
	default:
		var refused bool
		j, refused = f.obstacle(s)
		if !refused {
			j = f.relate(a, s)
		}
	}
	// An address alone is no reason to join while the targets vouch for none.
	if !j.ownCluster() && !slices.ContainsFunc(f.Addresses, func(a cluster.Address) bool { return !a.Stale }) {
		return Judgement{State: report.StateWaiting, Reason: report.CodeStale}
	}
	return f.afterJoins(a, j)
}

// situation is what a look's confirmation rests on. It leaves out the pool's
// size, or a large fleet would read the leader's pool at every coming and going.
type situation struct {
	leader, own netip.AddrPort
	peers       int
	id          string
}

func (f *Facts) situation() situation {
	return situation{leader: f.Raft.Leader, own: f.Self.In(f.Pool).Advertise, peers: len(f.Raft.Peers), id: f.Self.ID}
}
