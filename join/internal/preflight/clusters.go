package preflight

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

const clustersCheck = "clusters"

// destination is a pool that the agent would enter, and the routes that lead there.
type destination struct {
	pool   *observe.Pool
	view   cluster.View
	routes []route
}

// View implements [judge.Viewer].
func (d *destination) View() cluster.View { return d.view }

// oneCluster is the destinations that the judge finds to be the same cluster.
type oneCluster = judge.Cluster[*destination]

// entry is what the judge's admissions mean for the start.
type entry struct {
	checks.Result
	admitted, doubtful []*observe.Pool
	mayPass            bool // as in verdict
}

// checkClusters asks the judge about each pool, as it would be asked once the agent had made its first join.
func (s *start) checkClusters(routes []route) (e entry) {
	pools := s.poolsOf(routes)
	switch {
	case len(pools) == 0:
		return entry{Result: checks.Skipped(clustersCheck, noPool)}
	case spanDatacenters(pools):
		return entry{Result: checks.Skipped(clustersCheck, noDatacenter), admitted: pools, doubtful: pools}
	}
	all, tied := s.clustersAt(routes)
	home, own := s.firstJoin(all)
	findings := s.secondFounding(all)
	for _, c := range all {
		for _, d := range c {
			admission := judge.OwnCluster
			if s.hasLog() || !slices.Contains(home, d) {
				admission, _ = judge.Admit(&s.self, own, d.view, policy.FollowAny)
			}
			if admission == judge.OwnCluster || judge.IsFree(own) || s.allowMerge {
				e.admitted = append(e.admitted, d.pool)
			}
			found := s.findingsOf(admission, d, home)
			if judge.Disagrees(d.view) || admission != judge.AnotherCluster && len(found) > 0 {
				e.doubtful = append(e.doubtful, d.pool)
			}
			findings = append(findings, found...)
			e.mayPass = e.mayPass || judge.LacksALeader(d.view)
		}
	}
	if tied && !s.hasLog() && len(remembered(home...)) == 0 && !s.allowMerge {
		e.admitted = nil // the watcher joins neither, so Consul is given neither
	}

	switch {
	case len(findings) > 0:
		e.Result = checks.Failed(clustersCheck, findings...)
	case s.raftUnread != "":
		e.Result = checks.Skipped(clustersCheck,
			"it is not known whether this server has the log of another cluster: %s", s.raftUnread)
	case !all[0].MayHoldLog():
		e.Result = checks.Passed(clustersCheck, "the targets lead to no cluster yet")
	default:
		e.Result = checks.Passed(clustersCheck, "the targets lead to one cluster: %s", serverNames(all[0]...))
	}
	if s.raftUnread != "" {
		e.doubtful = pools
	}
	return e
}

// clustersAt groups the routes by cluster, in the order in which the join rule would choose among them.
// tied says that as many targets lead to a second cluster as to the first.
func (s *start) clustersAt(routes []route) (all []oneCluster, tied bool) {
	var destinations []*destination
	for _, p := range s.poolsOf(routes) {
		leadsThere := func(r route) bool { return s.poolOf(r) == p }
		destinations = append(destinations, &destination{p, s.viewOf(p), cluster.Where(routes, leadsThere)})
	}
	all = judge.Clusters(destinations)
	rival := judge.Choose(all, func(d *destination) int { return len(addrsOf(cluster.Where(d.routes, route.isTarget))) })
	return all, rival > 0
}

// viewOf shows a server with the agent's name, node ID or address as failed, as gossip soon will.
// Unless it answers, its entry is from before this start.
func (s *start) viewOf(p *observe.Pool) cluster.View {
	v := p.View()
	for _, answer := range v.Answers {
		isOwnEntry := s.hasName(&answer.Server) || s.hasID(&answer.Server) || s.isOwn(answer.Server.Addr)
		if i := slices.Index(v.Members, answer.Server); i >= 0 && isOwnEntry && answer.Outcome == cluster.RPCUnreachable {
			v.Members = slices.Clone(v.Members)
			v.Members[i].Status = cluster.StatusFailed
		}
	}
	return v
}

// firstJoin gives the cluster that the agent will be in after its first join, and what its side is then.
// A server with a log returns to its peers. Any other agent returns to the servers behind its
// snapshot, or else follows its targets.
func (s *start) firstJoin(all []oneCluster) (home oneCluster, own cluster.View) {
	own = cluster.ViewOfFiles(s.self, s.raft)
	if s.hasLog() {
		for _, d := range slices.Concat(all...) {
			if s.admitServer(d.view) == judge.OwnCluster && (home == nil || !isDialled(home...) && isDialled(d)) {
				home = oneCluster{d}
			}
		}
	} else if all[0].MayHoldLog() {
		isFormer := func(c oneCluster) bool { return c.MayHoldLog() && len(remembered(c...)) > 0 }
		home = all[max(slices.IndexFunc(all, isFormer), 0)]
	}
	if home == nil {
		return nil, own
	}
	joined := s.viewOf(observe.Unite(poolsIn(home)))
	if s.hasLog() {
		joined.Members = slices.Concat(own.Members, joined.Members)
		joined.Answers = slices.Concat(own.Answers, joined.Answers)
	}
	return home, joined
}

// findingsOf maps an admission to start, warn or refuse.
func (s *start) findingsOf(admission judge.Admission, d *destination, home oneCluster) []report.Finding {
	// Consul adds new servers to a cluster, and a pool of clients that knows the agent was its own.
	log := judge.LogOf(d.view)
	bringsNoLog := log == judge.LogNone || log == judge.LogGone && len(remembered(d)) > 0
	// Short of proof, a second cluster may be a server that the first has removed, and that has yet to rejoin.
	isUnproved := !s.hasLog() && home.CompareView(d.view) != judge.Proved
	wereOnePool := isUnproved && (hasAFormerServerOf(home, oneCluster{d}) || hasAFormerServerOf(oneCluster{d}, home))
	switch {
	case admission.Permits(), bringsNoLog:
		return nil
	case admission != judge.AnotherCluster, wereOnePool:
		return []report.Finding{checks.NewWarning(report.CodeUnconfirmed, addresses(d),
			fmt.Sprintf("%s, and consul-join can't tell whether the pool at %s, with %s, is the same cluster",
				s.ownSide(home), addresses(d), serverNames(d)),
			"if the servers are coming back from an outage, do nothing; otherwise correct the targets")}
	}
	f := s.anotherCluster(d, home)
	// The watcher refuses its own targets by itself, while the agent stays where it belongs.
	if !isDialled(d) && (s.hasLog() || len(remembered(home...)) > 0 || isUnproved && s.starting) {
		f.Severity = report.SeverityWarning
	}
	return []report.Finding{s.allowed(f)}
}

func (s *start) anotherCluster(d *destination, home oneCluster) report.Finding {
	isTarget := func(d *destination) bool { return slices.ContainsFunc(d.routes, route.isTarget) }
	switch {
	case s.hasLog() && len(remembered(d)) == 0:
		return checks.NewError(report.CodeWouldMerge, addresses(d),
			fmt.Sprintf("%s, and %s leads to servers that are not its Raft peers: %s",
				s.ownSide(home), addresses(d), serverNames(d)),
			wording.ReplacedServerHint)
	case s.hasLog():
		names := checks.Listed(remembered(d), func(name string) string { return name })
		return checks.NewError(report.CodeWouldMerge, names,
			fmt.Sprintf("%s, but its start would merge two clusters: Consul rejoins the members in its Serf snapshot, "+
				"and some of them (%s) are now in the cluster of the servers %s",
				s.ownSide(home), names, serverNames(d)),
			"if that cluster has replaced this server's cluster, move this server's whole data directory aside, "+
				"and start it again. If the two clusters must stay apart: "+wording.ForgetClusterHint)
	case isTarget(d) && slices.ContainsFunc(home, isTarget):
		f := checks.SeveralClusters(d.pool.Datacenters(), home.CompareView(d.view), observe.Unite(poolsIn(home)), d.pool)
		f.Severity = report.SeverityError // also where that can't be proved
		return f
	}
	former, next := home, oneCluster{d}
	if !isTarget(d) {
		former, next = next, former
	}
	names := checks.Listed(remembered(former...), func(name string) string { return name })
	return checks.NewError(report.CodeWouldMerge, names,
		fmt.Sprintf("%s will join %s, but its start would merge two clusters: its Serf snapshot has members (%s) "+
			"of another cluster, which still lists it", s.name(), serverNames(next...), names),
		"if it belongs in its old cluster, correct the targets. To move it to the new one: "+wording.ForgetClusterHint)
}

func (s *start) ownSide(home oneCluster) string {
	if s.hasLog() {
		return s.name() + " has a Raft log"
	}
	return fmt.Sprintf("%s will join %s", s.name(), serverNames(home...))
}

// secondFounding finds that Consul's own joins would found a second cluster.
func (s *start) secondFounding(all []oneCluster) []report.Finding {
	var fresh []*destination
	for _, c := range all {
		if !c.MayHoldLog() && isDialled(c...) {
			fresh = append(fresh, c...)
		}
	}
	if s.hasLog() || s.raftUnread != "" || !all[0].MayHoldLog() || !judge.WouldFound(s.self, fresh) {
		return nil
	}
	working := serverNames(all[0]...)
	if s.self.Bootstrap {
		return []report.Finding{s.allowed(checks.NewError(report.CodeWouldMerge, s.name(),
			fmt.Sprintf("%s would elect itself leader, and start a second cluster beside %s", s.name(), working),
			"take bootstrap, or bootstrap_expect = 1, out of its configuration, and don't start it with -dev"))}
	}
	return []report.Finding{s.allowed(checks.NewError(report.CodeWouldMerge, addresses(fresh...),
		fmt.Sprintf("%s would reach bootstrap_expect with the new servers at %s, and start a second cluster beside %s",
			s.name(), addresses(fresh...), working),
		"have those servers join the cluster first, with consul-join ensure, or take them out of retry_join"))}
}

func isDialled(destinations ...*destination) bool {
	return slices.ContainsFunc(destinations, func(d *destination) bool {
		return slices.ContainsFunc(d.routes, route.isDialledByConsul)
	})
}

// remembered names the members of the snapshot that still run there.
func remembered(destinations ...*destination) (names []string) {
	for _, d := range destinations {
		for _, r := range d.routes {
			if r.isStillIn(d.pool) {
				names = append(names, r.name)
			}
		}
	}
	return names
}

// hasAFormerServerOf reports whether a server of the snapshot runs in one
// cluster, and has as a Raft peer a server of the snapshot that runs in the other.
func hasAFormerServerOf(one, other oneCluster) bool {
	isThere := func(peer netip.AddrPort) bool {
		return slices.ContainsFunc(answersOfFormerServers(other), func(theirs cluster.ServerAnswer) bool {
			return cluster.RPCAddr(&theirs.Server) == peer
		})
	}
	return slices.ContainsFunc(answersOfFormerServers(one), func(answer cluster.ServerAnswer) bool {
		return slices.ContainsFunc(answer.Raft.Peers, isThere)
	})
}

func answersOfFormerServers(c oneCluster) (answers []cluster.ServerAnswer) {
	for _, d := range c {
		isFormer := func(a cluster.ServerAnswer) bool { return slices.Contains(remembered(d), a.Server.Name) }
		answers = append(answers, cluster.Where(d.pool.Answers, isFormer)...)
	}
	return answers
}

func poolsIn(destinations []*destination) (pools []*observe.Pool) {
	for _, d := range destinations {
		pools = append(pools, d.pool)
	}
	return pools
}

func addresses(destinations ...*destination) string {
	var routes []route
	for _, d := range destinations {
		routes = append(routes, d.routes...)
	}
	return checks.Listed(addrsOf(routes), netip.AddrPort.String)
}

func serverNames(destinations ...*destination) string {
	return checks.ServerNames(observe.Unite(poolsIn(destinations)).Members)
}
