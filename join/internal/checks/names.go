package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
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
				clash(twin, m)+" have names that differ only in letter case, so the catalog treats them as "+
					"one node", "give one of them another node_name"))
		} else if twin := byID[m.ID]; twin != nil && m.ID != "" {
			findings = append(findings, NewFinding(report.CodeNodeIDConflict, max(twin.Name, m.Name),
				fmt.Sprintf("%s share the node ID %s, so no new agent can join", clash(twin, m), m.ID), ""))
		}
		byID[m.ID], byName[name] = m, m
	}
	findings = append(findings, c.goneNamesakes(byName)...)
	switch {
	case len(findings) > 0:
		slices.SortFunc(findings, func(a, b report.Finding) int {
			return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message)) // errors first
		})
		return Failed(checkNames, cluster.First(clashesShown, findings)...)
	case c.Partial:
		return Skipped(checkNames, "%s", needMembers)
	}
	return Passed(checkNames, "no name or node ID is shared among %s",
		cluster.Count(len(byName), "alive member", "alive members"))
}

// goneNamesakes finds members that have failed or left, and whose name is an alive one's but for its case.
// Gossip keeps the two apart, and the leader applies the state of each to the one node in the catalog.
func (c *Cluster) goneNamesakes(aliveByName map[string]*cluster.Member) (findings []report.Finding) {
	isGone := func(m *cluster.Member) bool {
		return m.Status == cluster.StatusFailed || m.Status == cluster.StatusLeft
	}
	named := map[string]bool{}
	for _, gone := range slices.Concat(c.where(isGone), cluster.MembersWhere(c.namesakes, isGone)) {
		alive := aliveByName[strings.ToLower(gone.Name)]
		if alive == nil || alive.Name == gone.Name || named[gone.Name] {
			continue
		}
		named[gone.Name] = true
		f := NewFinding(report.CodeNameConflict, alive.Name,
			fmt.Sprintf("%s has %s, and its name differs only in letter case from that of %s. The catalog treats "+
				"them as one node, so the leader keeps removing that node's "+
				"services", atGossipPort(gone), gone.Status, atGossipPort(*alive)),
			"remove the old member for good, with consul force-leave -prune")
		f.Steps = []report.Step{{Text: "Run this on any agent:", Verbatim: "consul force-leave -prune " +
			shellWord(gone.Name)}}
		if c.Agent != "" && c.Agent != alive.Name {
			f.Severity = report.SeverityWarning // it is another node's trouble
		}
		findings = append(findings, f)
	}
	return findings
}

// shellWord keeps a name from the network from being more than one word of a command that is pasted.
func shellWord(name string) string {
	if plainWord(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// namesakesApart finds servers of one datacenter that have the same name, and so can't meet. Where each is
// in a cluster that works without the other, the names are not what is wrong.
func namesakesApart(pools *observe.Pools) (findings []report.Finding) {
	type key struct{ datacenter, name string }
	byName, isNew := map[key][]cluster.Member{}, map[key]bool{}
	for _, pool := range pools.List {
		for _, addr := range pool.ReadAt {
			// A server that is only listed may be dead, and replaced by its namesake.
			server := pool.MemberAt(addr)
			if server == nil || !server.Alive() || !server.IsServer() {
				continue
			}
			k := key{server.Datacenter, server.Name}
			byName[k] = append(byName[k], *server)
			isNew[k] = isNew[k] || !poolGroup{pool}.MayHoldLog()
		}
	}
	for k, servers := range byName {
		if len(servers) > 1 && isNew[k] {
			slices.SortFunc(servers, func(a, b cluster.Member) int { return a.Addr.Compare(b.Addr) })
			findings = append(findings, NewFinding(report.CodeNameConflict, k.datacenter,
				fmt.Sprintf("%d servers are all named %s, so they can't join one another: %s", len(servers), k.name,
					Listed(servers, func(m cluster.Member) string { return m.Addr.String() })),
				"give each its own node_name, which is the host's name unless it is set, and restart them"))
		}
	}
	slices.SortFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Message, b.Message) })
	return findings
}

// clashesShown keeps a fleet that was cloned from one image from filling the screen.
const clashesShown = 5

func clash(a, b *cluster.Member) string {
	first, second := atGossipPort(*a), atGossipPort(*b)
	return min(first, second) + " and " + max(first, second)
}
