package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const checkNames = "names"

// checkNames finds alive members that share a node ID, or a name but for its case.
func (c *Cluster) checkNames() Result {
	var findings []report.Finding
	byID, byName := map[string]*cluster.Member{}, map[string]*cluster.Member{}
	for i := range c.Members {
		m := &c.Members[i]
		if !m.Alive() {
			continue
		}
		name := strings.ToLower(m.Name)
		if twin := byName[name]; twin != nil {
			findings = append(findings, NewFinding(report.CodeNameConflict, m.Name,
				clash(twin, m)+" have the same name to the catalog, which ignores case", "give one of them another node_name"))
		} else if twin := byID[m.ID]; twin != nil && m.ID != "" {
			findings = append(findings, NewFinding(report.CodeNodeIDConflict, max(twin.Name, m.Name),
				fmt.Sprintf("%s share the node ID %s, so no new agent can join", clash(twin, m), m.ID), ""))
		}
		byID[m.ID], byName[name] = m, m
	}
	switch {
	case len(findings) > 0:
		slices.SortFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Message, b.Message) })
		return Failed(checkNames, cluster.First(clashesShown, findings)...)
	case c.Partial:
		return Skipped(checkNames, "%s", needMembers)
	}
	return Passed(checkNames, "no name or node ID is shared among %s",
		cluster.Count(len(byName), "alive member", "alive members"))
}

// clashesShown keeps a fleet that was cloned from one image from filling the screen.
const clashesShown = 5

func clash(a, b *cluster.Member) string {
	first, second := atGossipPort(*a), atGossipPort(*b)
	return min(first, second) + " and " + max(first, second)
}
