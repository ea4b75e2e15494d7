package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

const checkSplit = "split"

// whole is a cluster: one pool, or several that the judge finds to be the same.
type whole []*Surveyed

func (w whole) judged() judge.Cluster[*Surveyed] { return judge.Cluster[*Surveyed](w) }

// View leaves out Raft on the WAN, where each datacenter has its own.
func (p *Surveyed) View() cluster.View {
	if p.onWAN {
		return cluster.View{Members: p.Members}
	}
	v := p.Pool.View()
	v.Stitched = p.met < len(p.servers())
	return v
}

func (s *Survey) wholes() (wholes []whole) {
	byDatacenter := map[string][]*Surveyed{}
	for _, p := range s.Pools {
		name := p.Datacenters()
		if p.onWAN {
			name = ""
		}
		byDatacenter[name] = append(byDatacenter[name], p)
	}
	for _, pools := range byDatacenter {
		for _, c := range judge.Clusters(pools) {
			wholes = append(wholes, whole(c))
		}
	}
	place := func(w whole) int { return slices.Index(s.Pools, w[0]) }
	slices.SortFunc(wholes, func(a, b whole) int { return place(a) - place(b) })
	return wholes
}

// united is the cluster as it would be if its pools met.
func (w whole) united() *Surveyed {
	if len(w) == 1 {
		return w[0]
	}
	var all Surveyed
	for _, p := range w {
		all.merge(p.Members, p.EventClock, p.ReadAt...)
		all.Answers, all.Reach = append(all.Answers, p.Answers...), append(all.Reach, p.Reach...)
		all.Paths = append(all.Paths, p.Paths...)
	}
	return &all
}

// splits finds clusters that are in several pools, and several clusters that the targets take for one.
func (s *Survey) splits(wholes []whole) Result {
	var findings []report.Finding
	for _, w := range wholes {
		if len(w) > 1 {
			findings = append(findings, w.scattered())
		}
	}
	if s.Kind == cluster.LAN {
		findings = append(findings, apart(wholes)...)
	} else if len(wholes) > 1 {
		findings = append(findings, newFinding(report.CodeSplitBrain, "the WAN",
			fmt.Sprintf("the targets lead to %d separate WAN pools: %s", len(wholes), inWords(wholes)),
			"if they are meant to be apart, correct the targets; if not, federate them with consul-join ensure --wan"))
	}
	switch {
	case len(findings) > 0:
		return failed(checkSplit, findings...)
	case len(s.Pools) > 1:
		return passed(checkSplit, "no two of the %d pools are working clusters of one datacenter", len(s.Pools))
	}
	return passed(checkSplit, "every list that was read is of one pool")
}

// scattered is the finding for a cluster that is in several pools.
func (w whole) scattered() report.Finding {
	parts := make([]whole, len(w))
	for i := range w {
		parts[i] = w[i : i+1]
	}
	if p := w.united(); w.judged().WasCut() || p.leader().IsValid() {
		return newFinding(report.CodePoolPartitioned, p.Datacenters(),
			fmt.Sprintf("one pool is cut into %d parts that do not hear each other: %s", len(w), inWords(parts)),
			fmt.Sprintf("open %s between the parts, and the RPC port between their servers; gossip then heals by itself, "+
				"or with consul-join ensure where a part has restarted. "+
				"Don't recover a part with raft/peers.json: that makes two clusters of them",
				bothProtocols(cluster.Member{Addr: p.ReadAt[0]})))
	}
	return newFinding(report.CodeNotMet, w[0].Datacenters(),
		fmt.Sprintf("one cluster is in %d pools that have yet to meet: %s", len(w), inWords(parts)),
		"run consul-join ensure beside each server, with the others as its targets, and leave the data alone")
}

// apart says, for each datacenter, whether the clusters that may hold a log are several. New servers
// that have yet to meet are no split.
func apart(wholes []whole) (findings []report.Finding) {
	byDatacenter := map[string][]whole{}
	for _, w := range wholes {
		if name := w[0].Datacenters(); w.judged().MayHoldLog() {
			byDatacenter[name] = append(byDatacenter[name], w)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byDatacenter)) {
		sides, farthest := byDatacenter[name], judge.Same
		for i, w := range sides {
			for _, other := range sides[:i] {
				farthest = max(farthest, w.judged().Compare(other.judged()))
			}
		}
		if farthest > judge.Same {
			findings = append(findings, several(name, sides, farthest))
		}
	}
	return findings
}

func several(datacenter string, sides []whole, kinship judge.Kinship) report.Finding {
	found := inWords(sides) + ", at " + listed(sides, func(w whole) string { return w[0].ReadAt[0].String() })
	message := fmt.Sprintf("the targets lead to %d separate clusters named %s: %s", len(sides), datacenter, found)
	switch kinship {
	case judge.Proved:
		return newFinding(report.CodeSplitBrain, datacenter, message,
			"if they are meant to be apart, correct the targets; if not, "+splitFix)
	case judge.Another:
		return newFinding(report.CodeSplitBrain, datacenter, message,
			"correct the targets, and don't join them. Keep the data of each: only two leaders would prove that "+
				"one side is not servers which the other has removed")
	default:
		return newFinding(report.CodeUnconfirmed, datacenter,
			"it can't be told whether these are one cluster: "+found,
			"run consul-join check beside one of the servers, which knows its peers' node IDs; or run this as a "+
				"user who can read an agent's TLS files, so that every server can be asked")
	}
}

func inWords(sides []whole) string {
	words := make([]string, len(sides))
	for i, w := range sides {
		p := w.united()
		words[i] = fmt.Sprintf("[%s (%s)]", p.serverNames(), cluster.Count(p.alive(), "member", "members"))
	}
	return strings.Join(words, " and ")
}

func (p *Surveyed) serverNames() string {
	if servers := p.servers(); len(servers) > 0 {
		return listed(servers, nameOf)
	}
	return "no server"
}
