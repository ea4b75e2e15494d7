package checks

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

const checkTargets = "targets"

// silences are the reasons for which a target gives nothing to join.
var silences = []report.Code{
	report.CodeUnresolved, report.CodeNotAllowed, report.CodeConnectionRefused, report.CodeNoAnswer, report.CodeDialFailed,
}

// checkTargets says what is where the agent is told to join, and whether it may.
func (e *examination) checkTargets(ctx context.Context) Result {
	ruling, stopRuling := context.WithCancel(ctx)
	defer stopRuling()
	var verdict ruleVerdict
	cluster.Together(func() { e.targets() }, func() { verdict = e.askTheRule(ruling) }, func() {
		// Where nothing answers, the rule would only wait a second time for the same.
		if e.heardNoServer() && len(e.targets().pools.List) == 0 {
			stopRuling()
		}
	})
	membership := e.checkListed(ctx)
	membership.Add(e.checkReachable(ctx))
	r := e.judgeTargets(e.targets(), verdict, membership, e.checkCluster(ctx))
	if !e.targets().given {
		return r.moot()
	}
	return r
}

// judgeTargets leaves out what the checks of the agent's membership, and of its cluster, say better.
func (e *examination) judgeTargets(t *targetLooks, verdict ruleVerdict, membership, servers Result) Result {
	findings := t.splits()
	alreadyFound := Result{Findings: slices.Concat(findings, membership.Findings)}
	findings = slices.Concat(findings, e.refusals(t, verdict, alreadyFound), e.behindNAT(t))
	if verdict.failure != nil && !slices.ContainsFunc(findings, isError) && !membership.Has(verdict.failure.Reason) {
		findings = append(findings, e.notJoined(verdict.failure, servers)...)
	}

	// A dead target is the cause only where nothing else is, and the agent has nowhere to turn.
	severity := report.SeverityWarning
	answered := slices.ContainsFunc(t.looks, func(l cluster.Look) bool { return l.Outcome != cluster.LookUnreached })
	if e.needsATarget() && !answered && (!servers.Broken() || servers.Has(CodeNoServers)) {
		severity = report.SeverityError
	}
	if t.given {
		findings = append(findings, e.deadTargets(t, severity)...)
	}

	unread := cluster.Where(t.looks, func(l cluster.Look) bool { return l.Outcome != cluster.LookRead })
	switch {
	case len(findings) > 0:
		return Failed(checkTargets, findings...)
	case t.whyNot != "":
		return Skipped(checkTargets, "%s", t.whyNot)
	case len(t.looks) == 0:
		return Skipped(checkTargets, "the targets did not resolve in time")
	case len(unread) == 0:
		return Passed(checkTargets, "read the member list at %s", cluster.Count(len(t.looks), "address", "addresses"))
	case unread[0].Failure != nil:
		return Skipped(checkTargets, "the member list at %s could not be "+
			"read: %s", unread[0].Addr, unread[0].Failure.Message)
	}
	return Skipped(checkTargets, "the targets accept connections, but %s", e.probed().whyNot)
}

// notJoined gives the join rule's verdict as findings, where no other check says more.
func (e *examination) notJoined(failure *report.Error, servers Result) []report.Finding {
	f := Failure(failure, e.name())
	switch {
	case f.Code == report.CodeJoinNeeded && !e.needsATarget():
		f.Severity = report.SeverityWarning
	case f.Code == report.CodeJoinNeeded, f.Code == report.CodeRequireUnmet:
	case f.Code == report.CodeUnconfirmed && e.needsATarget(): // nothing is known to be wrong, but it keeps the agent out
		f.Severity = report.SeverityWarning
		if !servers.Broken() { // what was examined is the pool that the agent may not join
			return []report.Finding{f, NewError(CodeNoServers, e.name(), e.name()+" knows no alive server", f.Fix)}
		}
	default:
		return nil
	}
	return []report.Finding{f}
}

// splits says what a survey of the targets would. A part that is cut off is for the other checks to explain.
func (t *targetLooks) splits() []report.Finding {
	if t.pools.Kind == cluster.WAN {
		return nil
	}
	return slices.DeleteFunc(splits(&t.pools, clustersIn(&t.pools)).Findings, func(f report.Finding) bool {
		return f.Code == CodePoolPartitioned
	})
}

// needsATarget reports whether the agent can work only once it has joined one.
func (e *examination) needsATarget() bool {
	c := &e.probed().cluster
	switch {
	case e.apiFailure != nil:
		return c.Status == nil
	case e.Pool == cluster.WAN:
		return len(e.datacenters().list) == 0
	case c.Agent == "":
		return true
	}
	isAnother := func(m cluster.Member) bool { return m.Name != e.self.Name }
	return !c.leader().IsValid() && !slices.ContainsFunc(c.servers(), isAnother)
}

func (e *examination) refusals(t *targetLooks, verdict ruleVerdict, alreadyFound Result) (findings []report.Finding) {
	problems := slices.Clone(verdict.refusals)
	for _, look := range t.looks {
		var problem *report.Error
		switch {
		case look.Outcome == cluster.LookRead && e.apiFailure != nil:
			problem = t.obstacles[look.Addr]
		case look.Failure == nil:
		case e.gossipsWith(look.Addr): // as while a pool is part-way into encryption
		case look.Failure.Reason == report.CodeNotGossipPort,
			look.Failure.Reason == report.CodeWrongGossipKey && e.keysAreOwn:
			problem = look.Failure
		}
		isSame := func(p targets.Problem) bool { return p.Subject == look.Addr.String() && p.Reason == problem.Reason }
		if problem != nil && !slices.ContainsFunc(problems, isSame) {
			problems = append(problems, problemAt(look.Addr, problem.Reason, problem.Message))
		}
	}
	for _, p := range ByReason(problems) {
		// Where a join is only unconfirmed, nothing is known to be wrong.
		if p.Reason != report.CodeUnconfirmed && !alreadyFound.Has(p.Reason) {
			message := fmt.Sprintf("%s can't join %s: %s", e.name(), p.Subject, p.Detail)
			findings = append(findings, NewError(p.Reason, p.Subject, message, ""))
		}
	}
	return findings
}

func (e *examination) gossipsWith(addr netip.AddrPort) bool {
	c := &e.probed().cluster
	isThere := func(m cluster.Member) bool { return m.Alive() && m.Addr == addr }
	return c.Agent != "" && c.leader().IsValid() && slices.ContainsFunc(c.Members, isThere)
}

// behindNAT finds a target that answers for servers, none of which answers at the address that it advertises.
func (e *examination) behindNAT(t *targetLooks) []report.Finding {
	mayAnswer := func(m cluster.Member) bool {
		return !slices.ContainsFunc(e.probed().reaches, func(r cluster.Reach) bool {
			return r.Member.Addr == m.Addr && isSilent(r)
		})
	}
	for _, look := range t.looks {
		servers := cluster.AliveServers(look.Members)
		if len(servers) == 0 || isAMembersOwn(look) || slices.ContainsFunc(servers, mayAnswer) {
			continue
		}
		return []report.Finding{NewError(CodeAdvertiseUnreachable, Listed(servers, nameOf),
			fmt.Sprintf("the target %s leads to %s, but this host can't reach those advertised addresses, "+
				"which the agent must use once it has joined", look.Addr, Listed(servers, atGossipPort)),
			"set advertise_addr on the servers to addresses that this host can reach, or give this host a route to them")}
	}
	return nil
}

func (e *examination) deadTargets(t *targetLooks, severity report.Severity) (findings []report.Finding) {
	problems, port := slices.Clone(t.unresolved), cluster.UsualPort(e.Pool)
	silent := map[report.Code][]netip.Addr{}
	for _, look := range t.looks {
		// A stopped agent's own port is closed, of course.
		if look.Outcome == cluster.LookUnreached && look.Addr != e.gossip().Advertise {
			problems, port = append(problems, problemAt(look.Addr, look.Failure.Reason, look.Failure.Message)), look.Addr.Port()
			silent[look.Failure.Reason] = append(silent[look.Failure.Reason], look.Addr.Addr())
		}
	}
	for _, p := range ByReason(problems) {
		message := fmt.Sprintf("there is nothing to join at %s (from the targets): %s", p.Subject, p.Detail)
		f := NewFinding(p.Reason, p.Subject, message, p.Hint)
		if p.Reason != report.CodeUnresolved && p.Reason != report.CodeNotAllowed {
			f.Fix = fmt.Sprintf("check that Consul runs there, with that address as bind_addr, "+
				"and that %s are open. If no agent should be there, correct the targets", bothProtocols(port))
		}
		if p.Reason == report.CodeNoAnswer || p.Reason == report.CodeDialFailed {
			f.Fix = e.routingAdvice(silent[p.Reason]) + f.Fix
		}
		f.Severity = severity
		findings = append(findings, f)
	}
	return findings
}

// routingAdvice starts the fix for silent addresses, if all of them are outside this host's networks.
func (e *examination) routingAdvice(silent []netip.Addr) string {
	var gateways []netip.Addr
	for _, ip := range silent {
		outside, gateway := e.Network.Route(ip)
		if !outside {
			return ""
		}
		if gateway.IsValid() && !slices.Contains(gateways, gateway) {
			gateways = append(gateways, gateway)
		}
	}
	advice := "that address is outside this host's networks, so check the routing in both directions"
	if len(gateways) > 0 {
		advice += "; this host sends it to the gateway " + Listed(gateways, netip.Addr.String)
	}
	return advice + ". Then "
}

func problemAt(addr netip.AddrPort, reason report.Code, detail string) targets.Problem {
	return targets.Problem{Subject: addr.String(), Reason: reason, Detail: detail}
}

// ByReason gives one problem for each reason, which lists their subjects and has the first one's detail.
func ByReason(problems []targets.Problem) (summaries []targets.Problem) {
	slices.SortFunc(problems, func(a, b targets.Problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Subject, b.Subject))
	})
	sameReason := func(a, b targets.Problem) bool { return a.Reason == b.Reason }
	for _, first := range slices.CompactFunc(slices.Clone(problems), sameReason) {
		group := cluster.Where(problems, func(p targets.Problem) bool { return sameReason(p, first) })
		first.Subject = Listed(group, func(p targets.Problem) string { return p.Subject })
		summaries = append(summaries, first)
	}
	return summaries
}
