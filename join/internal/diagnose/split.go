package diagnose

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const splitFix = "keep the side whose data you need, after a snapshot of each; stop the other's servers, " +
	"empty their data directories, and join them to it. Joining them as they are can corrupt both"

// sides gives one view for each Raft cluster in the pool.
func (p *Pool) sides(views []view) (sides []view) {
	for _, v := range slices.Concat(views, p.selfElected(views)) {
		if len(v.Peers) > 0 && !slices.ContainsFunc(sides, v.sharesLog) {
			sides = append(sides, v)
		}
	}
	return sides
}

// sharesLog allows for a deposed leader, which lists its successor and is listed by it.
func (v view) sharesLog(other view) bool {
	if v.leads() && other.leads() {
		return slices.Contains(v.Peers, other.Leader) && slices.Contains(other.Peers, v.Leader)
	}
	return slices.ContainsFunc(v.Peers, func(peer netip.AddrPort) bool { return slices.Contains(other.Peers, peer) })
}

// selfElected stands in for servers that were not asked. One with bootstrap
// always has a log, and no leader adds it while another has bootstrap too.
func (p *Pool) selfElected(views []view) (assumed []view) {
	servers := slices.DeleteFunc(p.servers(), func(m cluster.Member) bool { return !m.Bootstrap })
	for _, server := range servers {
		addr := cluster.RPCAddr(&server)
		known := slices.ContainsFunc(views, func(v view) bool { return slices.Contains(v.Peers, addr) })
		if len(servers) > 1 && !known {
			assumed = append(assumed, view{Raft: cluster.Raft{Leader: addr, Peers: []netip.AddrPort{addr}}})
		}
	}
	return assumed
}

func (p *Pool) splitBrain(sides []view) cluster.Finding {
	words := make([]string, len(sides))
	for i, side := range sides {
		words[i] = listed(side.Peers, p.peerName)
		if len(side.Peers) > 1 && side.Leader.IsValid() {
			words[i] += ", led by " + p.peerName(side.Leader)
		}
	}
	slices.Sort(words)
	message, fix := fmt.Sprintf("one pool holds %d Raft clusters, each with its own data: [%s]", len(sides), strings.Join(words, "] and [")), splitFix
	if elected := slices.DeleteFunc(p.servers(), func(m cluster.Member) bool { return !m.Bootstrap }); len(elected) > 0 {
		message += "; bootstrap (or bootstrap_expect = 1) lets a server elect itself, and is set on " + listed(elected, nameOf)
		fix = "take bootstrap off all servers but one; " + fix
	}
	return newError(cluster.CodeSplitBrain, p.datacenter(), message, fix)
}

// Clusters finds whether looks at several addresses led to more than one
// cluster of the same datacenter. A pool counts once it has had a leader: new
// servers that have yet to meet are no split.
func Clusters(looks []cluster.Look) []cluster.Finding {
	type side struct {
		servers, known []cluster.Member // alive, and in any state
		size           int
		via            []netip.AddrPort
	}
	byDatacenter := map[string][]side{}
	for _, look := range looks {
		pool := Pool{Members: look.Members}
		found := side{pool.servers(), pool.where((*cluster.Member).IsServer), len(pool.where((*cluster.Member).Alive)), []netip.AddrPort{look.Addr}}
		if len(found.servers) == 0 || look.EventClock <= 1 {
			continue
		}
		dc := found.servers[0].Datacenter
		// A server that is known in any state, by its ID, ties two looks together.
		i := slices.IndexFunc(byDatacenter[dc], func(s side) bool {
			return slices.ContainsFunc(s.known, func(a cluster.Member) bool {
				return slices.ContainsFunc(found.known, func(b cluster.Member) bool { return a.ID == b.ID })
			})
		})
		if i < 0 {
			byDatacenter[dc] = append(byDatacenter[dc], found)
		} else {
			byDatacenter[dc][i].via = append(byDatacenter[dc][i].via, look.Addr)
		}
	}

	var findings []cluster.Finding
	for _, dc := range slices.Sorted(maps.Keys(byDatacenter)) {
		var words []string
		for _, s := range byDatacenter[dc] {
			words = append(words, fmt.Sprintf("%s (%s), at %s", listed(s.servers, nameOf), cluster.Count(s.size, "member", "members"), listed(s.via, netip.AddrPort.String)))
		}
		if slices.Sort(words); len(words) > 1 {
			findings = append(findings, newError(cluster.CodeSplitBrain, dc,
				fmt.Sprintf("the targets lead to %d separate clusters named %s: [%s]", len(words), dc, strings.Join(words, "] and [")),
				"if they are meant to be apart, correct the targets; if not, "+splitFix))
		}
	}
	return findings
}
