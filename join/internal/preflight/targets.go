package preflight

import (
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

const (
	targetsCheck      = "targets"
	defaultDatacenter = "dc1" // Consul's
)

// checkTargets reports the addresses that Consul would turn down, and those that could not be read.
func (s *start) checkTargets() checks.Result {
	routes := cluster.Where(s.routes, route.isTarget)
	var refused []targets.Problem
	unread, read := slices.Clone(s.unresolved), 0
	for _, addr := range addrsOf(routes) {
		look, looked := s.pools.Looks[addr]
		problem := targets.Problem{Subject: addr.String(), Reason: report.CodeUnconfirmed}
		switch {
		case s.poolOf(route{addr: addr}) != nil:
			read++
			continue
		case !looked:
			problem.Detail = "it sent no member list in time"
		case look.Outcome == cluster.LookOtherKey && s.keyDoubt != "":
			problem.Detail = "the gossip key that was found does not decrypt its answer, and " + s.keyDoubt
		default:
			problem.Reason, problem.Detail = look.Failure.Reason, look.Failure.Message
		}
		if s.obstacle(addr) != nil {
			refused = append(refused, problem)
		} else {
			unread = append(unread, problem)
		}
	}

	findings := slices.Concat(s.turnedDown(refused), s.unnamedDatacenter(s.poolsOf(routes)), s.unvetted(unread))
	switch {
	case len(findings) > 0:
		return checks.Failed(targetsCheck, findings...)
	case read == 0:
		return checks.Skipped(targetsCheck, "no target and no retry_join names another agent")
	}
	return checks.Passed(targetsCheck, "read the pool at %s", cluster.Count(read, "address", "addresses"))
}

// turnedDown stops the start only for the wrong pool, which Consul would join.
// At another key or datacenter its join fails, harms nobody, and is tried again.
func (s *start) turnedDown(problems []targets.Problem) (findings []report.Finding) {
	for _, p := range checks.ByReason(problems) {
		f := checks.NewWarning(p.Reason, p.Subject, fmt.Sprintf("%s can't join %s: %s", s.name(), p.Subject, p.Detail), "")
		if p.Reason == report.CodeWrongPool {
			f.Severity, f.Fix = report.SeverityError, "give the target's LAN gossip port (usually 8301), or no port"
		}
		findings = append(findings, f)
	}
	return findings
}

func (s *start) unnamedDatacenter(pools []*observe.Pool) []report.Finding {
	i := slices.IndexFunc(pools, func(p *observe.Pool) bool { return p.Datacenters() != defaultDatacenter })
	if s.self.Name == "" || s.self.Datacenter != "" || i < 0 {
		return nil
	}
	return []report.Finding{checks.NewWarning(report.CodeWrongDatacenter, pools[i].Datacenters(),
		fmt.Sprintf("the targets are in %s, and %s will be in %s unless its command line says otherwise",
			pools[i].Datacenters(), s.name(), defaultDatacenter),
		"if the agent belongs with the targets, set datacenter in its files; otherwise correct the targets")}
}

func (s *start) unvetted(problems []targets.Problem) (findings []report.Finding) {
	for _, p := range checks.ByReason(problems) {
		fix := "if those agents or their DNS records will be back soon, do nothing; " +
			"otherwise correct the targets or retry_join"
		if p.Reason == report.CodeUnconfirmed && s.keyDoubt != "" {
			fix = "run as a user that can read the agent's files and data directory, or pass the GossipKeyFile option"
		}
		message := fmt.Sprintf("could not check which cluster is at %s: %s", p.Subject, p.Detail)
		findings = append(findings, checks.NewWarning(p.Reason, p.Subject, message, fix))
	}
	return findings
}
