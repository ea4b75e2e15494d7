package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const checkSplit = "split"

// whole is a cluster: one pool, or the sides of a partition.
type whole []*Surveyed

func (s *Survey) wholes() (wholes []whole) {
	for _, p := range s.Pools {
		i := slices.IndexFunc(wholes, func(w whole) bool {
			return (s.Kind == cluster.WAN || w[0].Datacenters() == p.Datacenters()) && slices.ContainsFunc(w, p.wasOneWith)
		})
		if i < 0 {
			i, wholes = len(wholes), append(wholes, nil)
		}
		wholes[i] = append(wholes[i], p)
	}
	return wholes
}

// wasOneWith tells a partition from two clusters. Its evidence must hold both
// ways, since new servers often have the names or the addresses of old ones.
func (p *Surveyed) wasOneWith(other *Surveyed) bool {
	if p.hasAPeerIn(other) && other.hasAPeerIn(p) {
		return true
	}
	logsDiffer := len(p.logs()) > 0 && len(other.logs()) > 0 && p.Datacenters() == other.Datacenters() &&
		!slices.ContainsFunc(p.logs(), func(v view) bool { return slices.ContainsFunc(other.logs(), v.sharesLog) })
	return p.mourns(other) && other.mourns(p) && !logsDiffer
}

func (p *Surveyed) logs() []view {
	return slices.DeleteFunc(p.views(), func(v view) bool { return len(v.Peers) == 0 })
}

func (p *Surveyed) hasAPeerIn(other *Surveyed) bool {
	return slices.ContainsFunc(other.Answers, func(a cluster.ServerAnswer) bool {
		return slices.ContainsFunc(p.logs(), func(v view) bool {
			return v.server.Datacenter == a.Server.Datacenter && slices.Contains(v.Peers, cluster.RPCAddr(&a.Server))
		})
	})
}

// mourns reports whether the pool lists as gone a server that is alive in the
// other. Clients count only where that has no server, as they move between clusters.
func (p *Surveyed) mourns(other *Surveyed) bool {
	members := other.servers()
	if len(members) == 0 {
		members = other.Members
	}
	return slices.ContainsFunc(members, func(m cluster.Member) bool {
		own := p.named(m.Name)
		return m.Alive() && own != nil && !own.Alive() && (own.ID == "" || own.ID == m.ID)
	})
}

// united is the cluster as it would be without the partition.
func (w whole) united() *Surveyed {
	if len(w) == 1 {
		return w[0]
	}
	var all Surveyed
	for _, p := range w {
		all.merge(p.Members, p.EventClock, p.ReadAt...)
		all.Answers, all.Reach, all.Paths = append(all.Answers, p.Answers...), append(all.Reach, p.Reach...), append(all.Paths, p.Paths...)
	}
	return &all
}

// splits finds partitions, and clusters that the targets take for one.
func (s *Survey) splits(wholes []whole) Result {
	var findings []cluster.Finding
	var apart []*Surveyed
	for _, w := range wholes {
		p := w.united()
		if apart = append(apart, p); len(w) > 1 {
			findings = append(findings, newError(cluster.CodePoolPartitioned, p.Datacenters(),
				fmt.Sprintf("one pool is cut into %d parts that do not hear each other: %s", len(w), sidesInWords(w)),
				fmt.Sprintf("open %s between the parts, and the RPC port between their servers; gossip then heals by itself. "+
					"Don't recover a part with raft/peers.json: that makes two clusters of them", bothProtocols(cluster.Member{Addr: p.ReadAt[0]}))))
		}
	}
	switch {
	case len(apart) == 1:
	case s.Kind == cluster.LAN:
		findings = append(findings, namesakeClusters(apart)...)
	default:
		findings = append(findings, newError(cluster.CodeSplitBrain, "the WAN",
			fmt.Sprintf("the targets lead to %d separate WAN pools: %s", len(apart), sidesInWords(apart)),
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

// namesakeClusters is [Clusters] with every pool of the datacenter, and its size, in the message.
func namesakeClusters(pools []*Surveyed) []cluster.Finding {
	looks := make([]cluster.Look, len(pools))
	for i, p := range pools {
		// Only the alive can tie two together: wasOneWith has weighed the rest.
		looks[i] = cluster.Look{Addr: p.ReadAt[0], Members: p.servers(), EventClock: p.EventClock}
	}
	findings := Clusters(looks)
	for i, f := range findings {
		sides := slices.DeleteFunc(slices.Clone(pools), func(p *Surveyed) bool { return p.Datacenters() != f.Subject || len(p.servers()) == 0 })
		findings[i].Message = fmt.Sprintf("%s is %d separate clusters, each with its own data: %s", f.Subject, len(sides), sidesInWords(sides))
	}
	return findings
}

func sidesInWords(sides []*Surveyed) string {
	words := make([]string, len(sides))
	for i, p := range sides {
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
