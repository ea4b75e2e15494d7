package rule

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// Step 2, for a side with nothing to lose that may join several pools.

// option is the addresses whose pools have the same servers.
type option struct {
	view      cluster.View
	addresses []int // into Facts.Addresses
	votes     int
}

func (o *option) View() cluster.View { return o.view }

// choice is how the options compare.
type choice struct {
	lead  int            // in addresses, of the best over the next; zero unless the best may hold a log
	rival netip.AddrPort // leads to another cluster than the best
}

// choose ranks the addresses, and holds back those that the judge passes over.
func (f *Facts) choose(judged []Judgement) (c choice) {
	if f.holdForOwnServers(judged) {
		return c
	}
	options := f.options(judged)
	if len(options) == 0 {
		return c
	}
	var ask []cluster.Member
	for _, o := range options {
		ask = append(ask, judge.Unasked(o.view)...)
	}
	if len(options) > 1 && len(ask) > 0 {
		judged[options[0].addresses[0]] = Judgement{State: report.StateWaiting, ask: ask}
		return c
	}
	clusters := judge.Clusters(options)
	tied := judge.Choose(clusters, func(o *option) int { return o.votes })
	best, votes := clusters[0], make([]int, len(clusters)+1)
	for rank, other := range clusters {
		addr := f.Addresses[other[0].addresses[0]].AddrPort
		if rank > 0 && (rank == tied || !c.rival.IsValid()) && best.Compare(other) >= judge.Another {
			c.rival = addr
		}
		for _, o := range other {
			votes[rank] += o.votes
			for _, i := range o.addresses {
				judged[i].rank = len(clusters) - rank
			}
		}
	}
	if !best.MayHoldLog() {
		return c
	}
	chosen := f.Addresses[best[0].addresses[0]].AddrPort
	c.lead = votes[0] - slices.Max(votes[1:])
	for i := range judged {
		switch j := &judged[i]; {
		case j.State != report.StateJoinable:
		case tied > 0:
			j.State, j.Reason, j.Rival = report.StateRefused, report.CodeSplitBrain, chosen
			if j.rank == len(clusters) {
				j.Rival = c.rival
			}
		case j.rank != len(clusters):
			j.State, j.Rival = report.StateWaiting, chosen
		}
	}
	return c
}

// holdForOwnServers holds back every option if an address leads to the agent's own servers.
// It is then not cut off, even while its list can't show them at their new addresses.
func (f *Facts) holdForOwnServers(judged []Judgement) bool {
	for i, own := range judged {
		addr := f.Addresses[i].AddrPort
		if !own.ownCluster() || len(f.Seen[addr].Servers) == 0 {
			continue
		}
		for n := range judged {
			if j := &judged[n]; j.State == report.StateJoinable && !j.ownCluster() && j.isOption {
				j.State, j.Rival = report.StateWaiting, addr
			}
		}
		return true
	}
	return false
}

// options gives each the votes of the addresses that lead to it, or that it lists as alive and need no look.
func (f *Facts) options(judged []Judgement) (options []*option) {
	byServers, at := map[string]*option{}, map[netip.AddrPort]*option{}
	for i, j := range judged {
		if !j.isOption {
			continue
		}
		s := f.Seen[f.Addresses[i].AddrPort]
		ids := make([]string, len(s.Servers))
		for n := range ids {
			ids[n] = s.Servers[n].ID
		}
		slices.Sort(ids)
		key := strings.Join(ids, " ")
		if byServers[key] == nil {
			o := &option{view: f.poolView(s)}
			if judge.Knows(&f.Self.Member, f.ownView(s.members), o.view) {
				o.votes = len(judged) // a pool that knows the agent comes before any number of strangers
			}
			byServers[key], options = o, append(options, o)
		}
		o := byServers[key]
		o.addresses, at[f.Addresses[i].AddrPort] = append(o.addresses, i), o
	}
	for _, a := range f.Addresses {
		o := at[a.AddrPort]
		if s := f.Seen[a.AddrPort]; s == nil || !s.Readable() {
			o = at[f.listedAt[a.AddrPort]]
		}
		if o != nil && !a.Stale {
			o.votes++
		}
	}
	return options
}
