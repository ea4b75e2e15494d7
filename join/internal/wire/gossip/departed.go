package gossip

import "github.com/consul-join/consul-join/join/internal/cluster"

// departed gives the members that only Serf's state still names, and tells those that left from those that failed.
func (g *guest) departed() (gone []cluster.Member) {
	left := make(map[string]bool, len(g.serf.LeftMembers))
	for _, name := range g.serf.LeftMembers {
		left[name] = true
	}
	for i := range g.members {
		m := &g.members[i]
		delete(g.serf.StatusLTimes, m.Name)
		if m.Status == cluster.StatusFailed && left[m.Name] {
			m.Status = cluster.StatusLeft
		}
	}
	for name := range g.serf.StatusLTimes {
		m := cluster.Member{Name: name, Status: cluster.StatusFailed}
		if left[name] {
			m.Status = cluster.StatusLeft
		}
		gone = append(gone, m)
	}
	return gone
}
