package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

// in gives one datacenter's part of a WAN pool.
func (c *Cluster) in(datacenter string) *Cluster {
	return &Cluster{
		Members: c.where(func(m *cluster.Member) bool { return m.Datacenter == datacenter }),
		Answers: cluster.Where(c.Answers, func(a cluster.ServerAnswer) bool { return a.Server.Datacenter == datacenter }),
	}
}

// translated is for where a server is not among its own peers at the address
// that it has on the WAN, as with advertise_addr_wan.
func (c *Cluster) translated() bool {
	return slices.ContainsFunc(c.raftViews(), func(v judge.RaftView) bool {
		return len(v.Peers) > 0 && !slices.Contains(v.Peers, cluster.RPCAddr(v.Server))
	})
}

// checkFromWAN is [Cluster.Check] for what the WAN shows of a datacenter.
func (c *Cluster) checkFromWAN() Result {
	if !c.translated() {
		return c.Check()
	}
	// No address of Raft can be matched with a server, which leaves only whether there is a leader.
	r := c.checkRPC()
	if c.leader().IsValid() {
		r.Add(Skipped(checkRaft, "%s leads, but Raft has the servers at other addresses than the WAN has; "+
			"survey that datacenter's LAN", c.leader()))
	} else {
		unmatched := Cluster{Members: c.Members, Partial: true}
		r.Add(Failed(checkRaft, unmatched.whyNoLeader(judge.RaftView{})))
	}
	return r
}

// link is the way from one datacenter to another.
type link struct{ from, to string }

// checkCalls has one server of each datacenter call each other datacenter, as a request with ?dc= does.
func (s *survey) checkCalls(ctx context.Context) (r Result) {
	if !s.Reach || s.Pool != cluster.WAN {
		return r
	}
	for _, pool := range s.pools.List {
		r.Add(cutDatacenters(s.callAcross(ctx, pool), s.pingsOf(poolGroup{pool}).paths))
	}
	return r
}

// callAcross gives why each call that could be made has failed, or "" for one that was answered.
func (s *survey) callAcross(ctx context.Context, pool *observe.Pool) map[link]string {
	callers := map[string]cluster.Member{}
	for _, a := range withOutcome(pool.Answers, cluster.RPCAnswered) {
		if _, has := callers[a.Server.Datacenter]; !has && len(callers) < datacentersProbed {
			callers[a.Server.Datacenter] = a.Server
		}
	}
	var links []link
	for from := range callers {
		for to := range callers {
			if from != to {
				links = append(links, link{from, to})
			}
		}
	}
	var mu sync.Mutex
	failures := map[link]string{}
	s.pace.run(ctx, len(links), func(i int) {
		briefly, cancel := context.WithTimeout(ctx, observe.Limit)
		defer cancel()
		query := s.prober.Query(callers[links[i].from]) // it has answered one
		failure, err := s.Network.Forward(briefly, query, links[i].to)
		if err == nil && !cluster.Expired(ctx) {
			mu.Lock()
			defer mu.Unlock()
			failures[links[i]] = failure
		}
	})
	return failures
}

// cutDatacenters finds those that another can't call or, where no call could be made, can't reach at all.
func cutDatacenters(calls map[link]string, paths []serverPath) Result {
	causes, works := map[link]string{}, map[link]bool{}
	for _, path := range paths {
		if l := (link{path.From.Datacenter, path.To.Datacenter}); l.from != l.to && path.Broken() {
			causes[l] = "none of its servers reaches one there"
		} else if path.State == report.PathOK {
			works[l] = true
		}
	}
	for l, failure := range calls {
		causes[l], works[l] = failure, failure == ""
	}
	var findings []report.Finding
	for l, cause := range causes {
		if !works[l] {
			findings = append(findings, NewFinding(CodeRPCUnreachable, l.to,
				fmt.Sprintf("no request from %s can reach %s: %s", l.from, l.to, cause),
				"open the RPC port (8300/tcp) and the WAN gossip port (8302/tcp and 8302/udp) between their "+
					"servers; consul-join doctor --wan on a server tests each port"))
		}
	}
	slices.SortFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Message, b.Message) })
	if len(findings) == 0 && len(calls) > 0 {
		return Passed(checkWANRPC, "each of %d calls from one datacenter to another was answered", len(calls))
	}
	return Failed(checkWANRPC, findings...)
}
