package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeNotMet = report.Define(report.CodeInfo{
		Code: "not_met", Severity: report.SeverityError,
		Causes: "The servers of one cluster have not joined each other, as after they all came back at new addresses.",
		Fix:    "Run `ensure` on each server. Leave the data alone.",
	}, report.CodeJoinNeeded, report.CodeNotJoined)
	CodePoolPartitioned = report.Define(report.CodeInfo{
		Code: "pool_partitioned", Severity: report.SeverityError,
		Causes: "The network has cut one cluster's gossip pool into parts that can't reach each other. " +
			"Only `survey` reports this.",
		Fix: "Fix the network, and leave the data alone.",
	})
)

const checkSplit = "split"

// poolGroup is one cluster: a pool, or several that the judge finds to be the same.
type poolGroup = judge.Cluster[*observe.Pool]

// clustersIn groups the pools, and keeps their order.
func clustersIn(pools *observe.Pools) (clusters []poolGroup) {
	datacenter := (*observe.Pool).Datacenters
	if pools.Kind == cluster.WAN {
		datacenter = func(*observe.Pool) string { return "" }
	}
	for _, same := range grouped(pools.List, datacenter) {
		clusters = append(clusters, judge.Clusters(same)...)
	}
	place := func(g poolGroup) int { return slices.Index(pools.List, g[0]) }
	slices.SortFunc(clusters, func(a, b poolGroup) int { return place(a) - place(b) })
	return clusters
}

// splits finds clusters that are in several pools, and several clusters that the targets take for one.
func splits(pools *observe.Pools, clusters []poolGroup) Result {
	var findings []report.Finding
	for _, g := range clusters {
		if len(g) > 1 {
			findings = append(findings, scattered(g))
		}
	}
	if pools.Kind == cluster.LAN {
		findings = append(findings, separateClusters(clusters)...)
	} else if len(clusters) > 1 {
		findings = append(findings, separateWANs(united(clusters)))
	}
	switch {
	case len(findings) > 0:
		return Failed(checkSplit, findings...)
	case len(pools.List) > 1:
		return Passed(checkSplit, "no two of the %d pools are working clusters of one datacenter", len(pools.List))
	}
	return Passed(checkSplit, "all the member lists that were read show one gossip pool")
}

// separateWANs is the finding for datacenters that are not federated.
func separateWANs(pools []*observe.Pool) report.Finding {
	command := "consul-join ensure --wan"
	for _, other := range pools[1:] {
		command += " " + shellWord(other.ReadAt[0].String())
	}
	return NewFinding(report.CodeSplitBrain, "the WAN",
		fmt.Sprintf("the targets lead to %d separate WAN pools: %s", len(pools), inWords(pools)),
		fmt.Sprintf("if they are meant to be apart, correct the targets. If not, federate them: on one server of the "+
			"first pool (%s), run %s", Listed(cluster.AliveServers(pools[0].Members), nameOf), command))
}

// scattered is the finding for a cluster that is in several pools.
func scattered(g poolGroup) report.Finding {
	whole := observe.Unite(g)
	if g.WasCut() || clusterOf(whole).leader().IsValid() {
		f := NewFinding(CodePoolPartitioned, whole.Datacenters(),
			fmt.Sprintf("the gossip pool is cut into %d parts that can't reach each other: %s", len(g), inWords(g)),
			"fix the network. Don't recover a part with raft/peers.json, which would make two clusters")
		gossipPorts := bothProtocols(whole.ReadAt[0].Port())
		f.Steps = []report.Step{
			{Text: "Open " + gossipPorts + " between the parts, and the RPC port between their servers."},
			{
				Text: "Gossip then heals by itself. On an agent that has restarted meanwhile, run this, " +
					"with a server's address as TARGET:",
				Verbatim: "consul-join ensure TARGET",
			},
		}
		return f
	}
	return NewFinding(CodeNotMet, g[0].Datacenters(),
		fmt.Sprintf("the servers of one cluster are in %d gossip pools that have not joined each "+
			"other: %s", len(g), inWords(g)),
		"on each server, run consul-join ensure with all the other servers' addresses as its targets, "+
			"and leave the data alone")
}

// separateClusters says, for each datacenter, whether the clusters that may hold a log are several.
// New servers that have yet to meet are no split.
func separateClusters(clusters []poolGroup) (findings []report.Finding) {
	withLog := cluster.Where(clusters, poolGroup.MayHoldLog)
	byDatacenter := grouped(withLog, func(g poolGroup) string { return g[0].Datacenters() })
	for _, name := range slices.Sorted(maps.Keys(byDatacenter)) {
		same, farthest := byDatacenter[name], judge.Same
		for i, g := range same {
			for _, other := range same[:i] {
				farthest = max(farthest, g.Compare(other))
			}
		}
		if farthest > judge.Same {
			findings = append(findings, SeveralClusters(name, farthest, united(same)...))
		}
	}
	return findings
}

// SeveralClusters is the finding for targets that lead to clusters of one datacenter which are not shown to be one.
func SeveralClusters(datacenter string, relation judge.Relation, clusters ...*observe.Pool) report.Finding {
	found := inWords(clusters) + ", at " + Listed(clusters, func(p *observe.Pool) string { return p.ReadAt[0].String() })
	message := fmt.Sprintf("the targets lead to %d separate clusters named %s: %s", len(clusters), datacenter, found)
	switch relation {
	case judge.Proved:
		f := NewFinding(report.CodeSplitBrain, datacenter, message,
			"if they are meant to be apart, correct the targets; if not, "+keepOneSide)
		f.Steps = splitSteps()
		return f
	case judge.Another:
		return NewFinding(report.CodeSplitBrain, datacenter, message,
			"correct the targets, and don't join these clusters. Keep the data of both: "+
				"they do not both have a leader, so one may only be servers that the other has removed")
	default:
		return NewFinding(report.CodeUnconfirmed, datacenter,
			"it is not known whether these servers are one cluster or several: "+found,
			"run consul-join check on one of the servers, which knows its Raft peers. "+
				"Or run this as a user who can read an agent's TLS files, so that every server can be asked")
	}
}

// united gives each cluster as the one pool that it would be if its pools met.
func united(clusters []poolGroup) []*observe.Pool {
	return mapped(clusters, func(g poolGroup) *observe.Pool { return observe.Unite(g) })
}

func inWords(pools []*observe.Pool) string {
	words := make([]string, len(pools))
	for i, p := range pools {
		words[i] = fmt.Sprintf("[%s (%s)]", ServerNames(p.Members), cluster.Count(p.Alive(), "member", "members"))
	}
	return strings.Join(words, " and ")
}
