package rule

import (
	"testing"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// catalog sets the catalog's answer about the agent, and has the case judge the cluster's view.
func (s *scene) catalog(outcome CatalogOutcome, entries ...cluster.Member) *scene {
	s.asksCluster, s.Waited, s.Catalog = true, time.Second, &CatalogAnswer{Outcome: outcome}
	for _, m := range entries {
		s.Catalog.CatalogNode = cluster.CatalogNode{Found: true, ID: m.ID, IP: m.Addr.Addr(), Admitted: true, Alive: m.Alive()}
	}
	return s
}

func TestTheClusterMustListTheAgent(t *testing.T) {
	asks := func(s *scene) { s.asksCluster = true }
	joinedAgo := func(ago time.Duration) func(*scene) { return func(s *scene) { s.SinceJoin = ago } }
	selfRegistered := func(s *scene) { s.Catalog.Admitted = false }
	voted := func(s *scene) { s.Self.LAN.QueryClock = 2 }
	member := func() *scene { return working().targets(2) }
	listed := func() *scene { return member().catalog(CatalogRead, client(7)) }
	hadARound := func(s *scene) { s.Memory.queriesSeen, s.Memory.joinedUnder = 1, s.Raft.Leader }
	hadAnotherLeader := func(s *scene) { s.Memory.queriesSeen = 1 }
	isLarge := func(s *scene) { s.Self.LAN.Members = standInsFrom }
	old, reimaged := failed(movedTo(8, client(7))), with(client(7), func(m *cluster.Member) { m.ID = "old" })
	twin := movedTo(8, reimaged)
	checkRule(t, []ruleCase{
		{"the catalog comes first", member().and(unlisted).and(asks), "read the catalog"},
		{"and is enough", member().and(unlisted).catalog(CatalogRead, client(7)), "joined, confirmed"},
		{"a leader needs nobody's word", agent(server(7)).led(7).targets(7).and(asks), "joined, confirmed"},
		{"else the leader is looked at", member().catalog(CatalogDenied), "look 1"},
		{"also where the catalog says no", member().catalog(CatalogRead), "look 1"},
		{"without a leader, a member", agent(client(7), client(8)).targets(8).and(asks), "look 8"},
		{"a look overrules the catalog", member().catalog(CatalogRead, reimaged).shows(1, server(1), client(7)), "joined, confirmed"},
		{"a twin in the catalog", member().catalog(CatalogRead, twin).sees(1, locked), "name_conflict"},
		{"a clone has written its own address",
			member().catalog(CatalogRead, client(7)).and(func(s *scene) { s.Catalog.GossipClosed = true }), "look 1"},
		{"after a vote on a name, the catalog is not enough", listed().and(voted), "look 1"},
		{"without the key it has to do", listed().and(voted).sees(1, locked), "joined, confirmed"},
		{"unless the vote is since the last round", listed().and(voted).and(hadARound).sees(1, locked), "joined"},
		{"under the last round's leader, the catalog is enough", listed().and(hadARound), "joined, confirmed"},
		{"a new leader is looked at once", listed().and(hadAnotherLeader), "look 1"},
		{"and may have a twin", listed().and(hadAnotherLeader).shows(1, server(1), twin), "name_conflict"},
		{"but not by a large fleet", listed().and(hadAnotherLeader).and(isLarge), "joined, confirmed"},
		{"a server that lists fewer members than it has peers looks too",
			agent(server(7), client(8)).led(1, 2, 7).targets(1).catalog(CatalogRead, server(7)), "look 1"},
		{"a twin in the pool", member().catalog(CatalogDenied).shows(1, server(1), twin), "name_conflict"},
		{"at its old address, it joins again", member().catalog(CatalogRead, old).shows(1, server(1), old), "join 1"},
		{"also without the key", member().catalog(CatalogRead, old).sees(1, locked).says(1, 1, 2).says(2, 1, 2), "join 1"},
		{"but not past a stall", member().catalog(CatalogRead, old).sees(1, stalled), "not_listed"},
		{"nor into another cluster", member().catalog(CatalogRead).shows(1, strangerAt(1)).says(1, 1).says(2, 1, 2),
			"not_listed"},
		{"nor on an entry that the agent wrote itself", agent(client(7), server(1), server(2)).led(1).targets(2).catalog(CatalogRead, failed(client(7))).and(selfRegistered).sees(1, locked), "not_listed"},
		{"nor within 2 s of a join", member().catalog(CatalogRead, old).shows(1, server(1), old).and(joinedAgo(RejoinSpacing - 1)), "not_listed"},
		{"nor in check", member().catalog(CatalogRead, old).shows(1, server(1), old).and(func(s *scene) { s.MayJoin = false }), "not_listed"},
		{"just after a join, news may be late", member().catalog(CatalogRead).and(joinedAgo(time.Millisecond)), "ask again"},
		{"a no is not forgotten when time runs out",
			member().and(asks).and(func(s *scene) { s.OutOfTime, s.Doubt.Membership = true, NotListed }), "not_listed"},
		{"neither catalog nor key", member().catalog(CatalogDenied).sees(1, locked), "joined"},
		{"ACLs may hide the node", member().catalog(CatalogRead).sees(1, locked).and(func(s *scene) { s.Self.ACLs = true }), "joined"},
		{"the look stalls", member().catalog(CatalogDenied).sees(1, stalled), "joined"},
	})
}

func TestWhatTheAgentsOwnViewMustShow(t *testing.T) {
	leaving := with(server(1), func(m *cluster.Member) { m.Status = cluster.StatusLeaving })
	isolated := func() *scene { return agent(server(7), failed(server(1))).led(7, 1, 2) }
	checkRule(t, []ruleCase{
		{"a server that is alone in gossip", isolated().targets(7, 1).sees(1, closed), "not_joined"},
		{"a leaving member that lists the agent", agent(client(7), leaving).targets(1).shows(1, server(1), client(7)), "joined"},
		{"also at a failed member's address", agent(client(7), failed(strangerAt(1)), leaving).targets(1).shows(1, server(1), client(7)), "joined"},
	})
}

func TestAnotherSegmentOrPartitionSaysNothingOfTheAgent(t *testing.T) {
	for _, tags := range []cluster.Tags{{Segment: "alpha"}, {Partition: "web"}} {
		inside := func(m cluster.Member) cluster.Member {
			return with(m, func(m *cluster.Member) { m.Subpool = tags.Member("", m.Addr, 0).Subpool })
		}
		member := func() *scene { return agent(inside(client(7)), inside(server(1))).led(1).targets(1) }
		namesake := movedTo(8, with(client(7), func(m *cluster.Member) { m.ID = "other" }))
		checkRule(t, []ruleCase{
			{"the default pool lacks it", member().catalog(CatalogRead).shows(1, server(1)), "joined"},
			{"or has its name", member().catalog(CatalogRead, namesake).shows(1, server(1), namesake), "joined"},
			{"its own pool still counts", member().catalog(CatalogRead).shows(1, inside(server(1))), "join 1"},
			{"and so does the catalog's yes", member().catalog(CatalogRead, client(7)), "joined, confirmed"},
			{"Consul judges the join", agent(inside(client(7))).targets(1).shows(1, server(1), namesake), "join 1"},
		})
	}
}

func movedTo(n int, m cluster.Member) cluster.Member {
	return with(m, func(m *cluster.Member) { m.Addr = gossipAt(n) })
}
