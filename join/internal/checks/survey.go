package checks

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

// SurveyConfig is join.SurveyConfig, which explains its fields.
type SurveyConfig struct {
	Config
	Agent      cluster.Agent // may be nil
	Reach      bool
	OnProgress func(report.SurveyProgress)
}

// survey is one run of the checks that need no agent, with what it has seen from outside.
type survey struct {
	SurveyConfig
	prober observe.Prober
	pace   *pace
	self   cluster.Self // the agent's account, if it gave one
	// observer has only that agent's gossip ports, by which a LAN pool is told from a WAN one.
	observer cluster.Self

	addrs      []netip.AddrPort // of the targets
	unresolved []targets.Problem
	warnings   []string
	pools      observe.Pools
	pings      map[*observe.Pool]*poolPings
	noPings    string // why none was sent, if that is so

	abort *report.Error // there was nowhere to start from, or a bug
}

// Survey shows the pools that the targets lead to, as join.Survey describes.
func Survey(ctx context.Context, config SurveyConfig) report.SurveyReport {
	began := time.Now()
	ctx, cancel := cluster.WithWrapUp(ctx)
	defer cancel()
	if config.Resolver == nil {
		config.Resolver = &discover.Resolver{}
	}
	config.Resolver = &steadyResolver{Resolver: config.Resolver}
	s, result := untilSettled(ctx, func(afterElection bool) (s *survey, result Result, worthAnother bool) {
		s = newSurvey(config)
		bug := cluster.Catch(func() { result = s.run(ctx, afterElection) })
		s.abort = cmp.Or(bug, s.abort)
		return s, result, s.abort == nil && len(s.pools.List) > 0
	})
	r := report.SurveyReport{Pool: config.Pool, Pools: []report.PoolReport{}, Warnings: orEmpty(s.warnings)}
	if s.abort != nil {
		r.Reason, r.Message, result = s.abort.Reason, s.abort.Message, aborted(s.abort)
	} else {
		r.Pools = s.poolReports()
		r.Message = cluster.Count(len(r.Pools), "pool", "pools") + "; " + report.Tally(result.Findings, result.Checks)
	}
	r.Healthy, r.Findings, r.Checks = !result.Broken(), orEmpty(result.GravestFirst()), orEmpty(result.Checks)
	r.ElapsedSeconds = cluster.SecondsSince(began)
	return r
}

func newSurvey(config SurveyConfig) *survey {
	return &survey{
		SurveyConfig: config, pace: newPace(config.OnProgress),
		prober: observe.Prober{Network: config.Network, RPC: config.Profile.RPC},
		pools:  observe.Pools{Kind: config.Pool}, pings: map[*observe.Pool]*poolPings{},
	}
}

func (s *survey) run(ctx context.Context, afterElection bool) Result {
	s.abort = s.readPools(ctx)
	if s.abort != nil {
		return Result{}
	}
	s.pingPools(ctx)
	result := s.checkPools(time.Now(), func(c *Cluster) Result {
		var lasts, commits Result
		cluster.Together(func() { commits = s.checkCommit(ctx, c) }, func() {
			if afterElection {
				lasts = c.checkLeaderLasts(ctx, &s.prober)
			}
		})
		commits.Add(lasts)
		return commits
	})
	result.Add(s.checkCalls(ctx))
	s.adviseRecovery(ctx, result.Findings)
	return result
}

// checkPools says what can be seen to be wrong in the pools that were read.
func (s *survey) checkPools(now time.Time, checkCommit func(*Cluster) Result) Result {
	if len(s.pools.List) == 0 {
		return s.checkTargets(nil)
	}
	clusters := clustersIn(&s.pools)
	split := splits(&s.pools, clusters)
	split.Add(Failed(checkNames, namesakesApart(&s.pools)...))
	explainingCodes := []report.Code{report.CodeSplitBrain, CodePoolPartitioned, report.CodeNameConflict}
	var ofClusters Result
	var broken []*Cluster
	for _, g := range clusters {
		pool := observe.Unite(g)
		own := s.checkCluster(pool, s.pingsOf(g), now)
		if s.Pool == cluster.LAN {
			own.Add(checkCommit(clusterOf(pool)))
		}
		if own.Broken() {
			broken = append(broken, clusterOf(pool))
		}
		own.hideSymptoms(cluster.Where(split.Findings, func(f report.Finding) bool {
			return f.Subject == pool.Datacenters() && slices.Contains(explainingCodes, f.Code)
		})...)
		if len(clusters) > 1 {
			own.about(fmt.Sprintf("%s at %s", pool.Datacenters(), pool.ReadAt[0]))
		}
		ofClusters.Add(own)
	}
	r := s.checkTargets(broken)
	r.Add(split, ofClusters)
	return r
}

// about tells the checks of one pool from those of the next.
func (r *Result) about(pool string) {
	for i := range r.Checks {
		r.Checks[i].Detail = pool + ": " + r.Checks[i].Detail
	}
}

func (s *survey) checkCluster(pool *observe.Pool, pings poolPings, now time.Time) (r Result) {
	c, reaches := clusterOf(pool), pings.reaches
	if len(reaches) == 0 {
		reaches = s.reachesOfLooks(c.servers())
	}
	c.Answers = withoutTheSilent(c.Answers, reaches)
	// The first member gives the pool its datacenter, and one that is long gone has none.
	if len(c.Members) > 0 && c.Members[0].Datacenter == "" {
		c.Members = cluster.Where(c.Members, func(m cluster.Member) bool { return m.Addr.IsValid() })
	}

	if s.Pool == cluster.LAN {
		r = c.Check()
	} else {
		for _, name := range pool.DatacenterNames() {
			own := c.in(name).checkFromWAN()
			own.about(name)
			r.Add(own)
		}
		r.Add(LostDatacenters(pool.Members))
	}
	r.Add(certificates(c.Answers, now), gossipReaches(reaches, s.noPings), s.checkPaths(pings, len(c.servers())))
	return r
}

// reachesOfLooks stands in for probes that were not made: a look at a server has tried its TCP.
func (s *survey) reachesOfLooks(servers []cluster.Member) (reaches []cluster.Reach) {
	for _, server := range servers {
		switch look, looked := s.pools.Looks[server.Addr]; {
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
	if len(withOutcome(answers, cluster.RPCAnswered, cluster.RPCOpen)) == 0 {
		return answers
	}
	silent := silentAddrs(reaches)
	return cluster.Where(answers, func(a cluster.ServerAnswer) bool {
		return a.Outcome != cluster.RPCUnreachable || !silent[a.Server.Addr]
	})
}

func silentAddrs(reaches []cluster.Reach) map[netip.AddrPort]bool {
	silent := map[netip.AddrPort]bool{}
	for _, r := range cluster.Where(reaches, isSilent) {
		silent[r.Member.Addr] = true
	}
	return silent
}
