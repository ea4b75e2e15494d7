package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const checkPaths = "server paths"

// Findings says what can be seen to be wrong from outside.
func (s *Survey) Findings(now time.Time) Result {
	if len(s.Pools) == 0 {
		return s.targets(nil)
	}
	wholes := s.wholes()
	r := s.splits(wholes)
	var explained []*Surveyed
	for _, w := range wholes {
		p := w.united()
		own := s.pool(p, now)
		if own.Broken() {
			explained = append(explained, p)
		}
		own.hideSymptoms(slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool {
			return f.Subject != p.Datacenters() || f.Code != report.CodeSplitBrain && f.Code != report.CodePoolPartitioned
		})...)
		if len(wholes) > 1 {
			own.about(fmt.Sprintf("%s at %s", p.Datacenters(), p.ReadAt[0]))
		}
		r.Add(own)
	}
	all := s.targets(explained)
	all.Add(r)
	return all
}

// about tells the checks of one pool from those of the next.
func (r *Result) about(pool string) {
	for i := range r.Checks {
		r.Checks[i].Detail = pool + ": " + r.Checks[i].Detail
	}
}

func (s *Survey) pool(seen *Surveyed, now time.Time) Result {
	p := *seen
	reaches := s.reaches(&p)
	p.Answers = withoutTheSilent(p.Answers, reaches)
	// The first member gives the pool its datacenter, and one that is long gone has none.
	if len(p.Members) > 0 && p.Members[0].Datacenter == "" {
		p.Members = cluster.Where(p.Members, func(m cluster.Member) bool { return m.Addr.IsValid() })
	}

	var r Result
	if s.Kind == cluster.LAN {
		r = Cluster(&p.Pool)
	} else {
		for _, name := range p.datacenters() {
			own := datacenterOnWAN(p.in(name))
			own.about(name)
			r.Add(own)
		}
		r.Add(LostDatacenters(seen.Members))
	}
	r.Add(Certificates(p.Answers, now), Gossip(reaches, s.NoPings), s.paths(&p))
	return r
}

// reaches stands in for probes that were not made: a look at a server has tried its TCP.
func (s *Survey) reaches(p *Surveyed) []cluster.Reach {
	if len(p.Reach) > 0 {
		return p.Reach
	}
	var reaches []cluster.Reach
	for _, server := range p.servers() {
		switch look, looked := s.Looks[server.Addr]; {
		case !looked, look.Outcome == cluster.LookKeyless:
		case look.Outcome == cluster.LookRead:
			reaches = append(reaches, cluster.Reach{Member: server, TCP: cluster.EchoHeard})
		default:
			reaches = append(reaches, cluster.Reach{Member: server, TCP: cluster.EchoLost, TCPCause: look.Failure.Message})
		}
	}
	return reaches
}

// withoutTheSilent does not blame the RPC port of a server that answers nothing
// at all, as long as another server tells of Raft.
func withoutTheSilent(answers []cluster.ServerAnswer, reaches []cluster.Reach) []cluster.ServerAnswer {
	if len(with(answers, cluster.RPCAnswered, cluster.RPCOpen)) == 0 {
		return answers
	}
	return slices.DeleteFunc(slices.Clone(answers), func(a cluster.ServerAnswer) bool {
		return a.Outcome == cluster.RPCUnreachable && slices.ContainsFunc(reaches, func(r cluster.Reach) bool { return r.Member.Addr == a.Server.Addr && Silent(r) })
	})
}

// Silent reports whether a member answered none of the probes that were made.
func Silent(r cluster.Reach) bool { return lost(r.TCP) && r.Small != cluster.EchoHeard }

func (s *Survey) paths(p *Surveyed) Result {
	silent := map[netip.AddrPort]bool{}
	for _, r := range p.Reach {
		if Silent(r) {
			silent[r.Member.Addr] = true
		}
	}
	var pairs [][2]cluster.Member
	results := map[report.PathState]int{}
	for _, path := range p.Paths {
		results[path.State]++
		pair := [2]cluster.Member{*path.From, *path.To}
		if path.Broken() && !silent[path.To.Addr] && !slices.Contains(pairs, [2]cluster.Member{pair[1], pair[0]}) {
			pairs = append(pairs, pair)
		}
	}
	switch {
	case len(pairs) > 0:
		return failed(checkPaths, newFinding(report.CodeMemberUnreachable,
			listed(pairs, func(pair [2]cluster.Member) string { return pair[0].Name + " and " + pair[1].Name }),
			"gossip's UDP is lost, in one direction or both, between "+
				listed(pairs, func(pair [2]cluster.Member) string { return atGossipPort(pair[0]) + " and " + atGossipPort(pair[1]) }),
			fmt.Sprintf("open %s both ways between these servers", bothProtocols(pairs[0][0]))))
	case len(p.Paths) == 0 && len(p.servers()) > 1:
		return skipped(checkPaths, "%s", cmp.Or(s.NoPings, p.NoPaths, "no two servers are on one side"))
	case len(p.Paths) == 0:
		return Result{}
	case results[report.PathOK] < len(p.Paths):
		return skipped(checkPaths, "%d of %d work; the rest are of servers that did not answer this host, or do not list each other", results[report.PathOK], len(p.Paths))
	}
	return passed(checkPaths, "each of %s reaches each other", countServers(len(p.servers())))
}
