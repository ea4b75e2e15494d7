package checks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const checkPaths = "server paths"

// maxMatrixServers bounds the probes between servers, which grow with the square.
const maxMatrixServers = 64

// serverPath is what came of one server probing another. A probe needs its answer,
// so loss in either direction breaks it.
type serverPath struct {
	From, To *cluster.Member
	State    report.PathState
}

// Broken reports whether the path is known not to work.
func (p serverPath) Broken() bool { return p.State == report.PathLost || p.State == report.PathFailed }

// checkPaths says whether each server's gossip reaches each other's.
func (s *survey) checkPaths(pings poolPings, servers int) Result {
	type pair [2]cluster.Member
	var broken []pair
	silent, working := silentAddrs(pings.reaches), 0
	for _, path := range pings.paths {
		if path.State == report.PathOK {
			working++
		}
		if path.Broken() && !silent[path.To.Addr] && !slices.Contains(broken, pair{*path.To, *path.From}) {
			broken = append(broken, pair{*path.From, *path.To})
		}
	}
	switch {
	case len(broken) > 0:
		return Failed(checkPaths, NewFinding(CodeMemberUnreachable,
			Listed(broken, func(p pair) string { return p[0].Name + " and " + p[1].Name }),
			"gossip packets (UDP) are lost, in one direction or both, between "+
				Listed(broken, func(p pair) string { return atGossipPort(p[0]) + " and " + atGossipPort(p[1]) }),
			fmt.Sprintf("open %s both ways between these servers", bothProtocols(broken[0][0].Addr.Port()))))
	case len(pings.paths) == 0 && servers > 1:
		return Skipped(checkPaths, "%s", cmp.Or(s.noPings, pings.noPaths, "no two servers are in the same "+
			"gossip pool"))
	case len(pings.paths) == 0:
		return Result{}
	case working < len(pings.paths):
		return Skipped(checkPaths, "%d of %d paths work; the rest were not tested, because those servers did not "+
			"answer this host or do not list each other", working, len(pings.paths))
	}
	return Passed(checkPaths, "all %s reach each other", countServers(servers))
}

func (s *survey) probePaths(ctx context.Context, pings *poolPings, servers []cluster.Reach) {
	if len(servers) > maxMatrixServers {
		pings.noPaths = fmt.Sprintf("its %d servers are past the limit of %d", len(servers), maxMatrixServers)
		return
	}
	var probes []int
	for i := range servers {
		for j := range servers {
			if i == j {
				continue
			}
			path := serverPath{From: &servers[i].Member, To: &servers[j].Member, State: report.PathUntried}
			status := s.statusSeenBy(path.From, path.To)
			if status == cluster.StatusFailed {
				path.State = report.PathFailed
			} else if status == cluster.StatusAlive && servers[i].Small == cluster.EchoHeard {
				probes = append(probes, len(pings.paths))
			}
			pings.paths = append(pings.paths, path)
		}
	}
	states := map[cluster.Echo]report.PathState{cluster.EchoHeard: report.PathOK, cluster.EchoLost: report.PathLost}
	s.pace.run(ctx, len(probes), func(i int) {
		path := &pings.paths[probes[i]]
		path.State = cmp.Or(states[s.prober.Pinger.PingThrough(ctx, path.From, path.To)], report.PathUntried)
	})
}

// statusSeenBy says how a server's own list has another, or zero. Only where that is
// [cluster.StatusAlive] may it be asked for a probe: it then probes that address
// anyway, while a probe of a stranger would bring the stranger into its pool.
func (s *survey) statusSeenBy(relay, other *cluster.Member) cluster.Status {
	inListOf := func(owner, m *cluster.Member) cluster.Status {
		for _, entry := range s.pools.Looks[owner.Addr].Members {
			if entry.Name == m.Name && entry.Addr == m.Addr && entry.ID == m.ID {
				return entry.Status
			}
		}
		return 0
	}
	status := inListOf(relay, other)
	look, looked := s.pools.Looks[other.Addr]
	isOfAnotherPool := looked && look.Outcome == cluster.LookRead &&
		(inListOf(other, other) == 0 || inListOf(other, relay) == 0)
	if status == cluster.StatusAlive && isOfAnotherPool {
		return 0 // the entry is stale
	}
	return status
}
