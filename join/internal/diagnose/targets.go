package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

const checkTargets = "targets"

// Targets is what was found where the agent is told to join.
type Targets struct {
	Given  bool
	WhyNot string // they were not examined, or not in full
	// Addresses are all that the targets gave.
	Addresses []netip.AddrPort
	// Unresolved has, for each target without an address, the target and the cause.
	Unresolved []Problem
	// Looks are at a few of the addresses, and at the agent's failed servers if it has no others.
	Looks []cluster.Look
	// Obstacles say why the pool at an address is the wrong one for the agent.
	Obstacles map[netip.AddrPort]*report.Error
	// Pools are those that the looks led to.
	Pools Survey
	// KeysAreOwn is set where the looks used the agent's keys for certain.
	KeysAreOwn bool

	// The join rule gives these, so they need the agent's API.
	Verdict  *report.Error // nil if it is joined
	Refusals []Problem
}

// Problem is what is wrong with one target or address.
type Problem struct {
	Subject string
	Reason  report.Code
	Detail  string
}

// silences are the reasons for which a target gives nothing to join.
var silences = []report.Code{
	report.CodeUnresolved, report.CodeNotAllowed, report.CodeConnectionRefused, report.CodeNoAnswer, report.CodeDialFailed,
}

func (a *Agent) targets(standing, pool Result) Result {
	t := &a.Targets
	findings := t.splits()
	found := Result{Findings: slices.Concat(findings, standing.Findings)}
	findings = slices.Concat(findings, a.refusals(found), a.behindNAT())
	if v := t.Verdict; v != nil && !slices.ContainsFunc(findings, isError) && !standing.Has(v.Reason) {
		switch f := Failure(v, a.name()); v.Reason {
		case report.CodeJoinNeeded:
			if !a.stranded() {
				f.Severity = report.SeverityWarning
			}
			findings = append(findings, f)
		case report.CodeRequireUnmet:
			findings = append(findings, f)
		case report.CodeUnconfirmed:
			if f.Severity = report.SeverityWarning; a.stranded() { // nothing is known to be wrong, but it keeps the agent out
				findings = append(findings, f)
				if !pool.Broken() { // what was examined is the pool that the agent may not join
					findings = append(findings, newError(report.CodeNoServers, a.name(), a.name()+" knows no alive server", f.Fix))
				}
			}
		default: // the other checks say more
		}
	}

	// A dead target is the cause only where nothing else is, and the agent has nowhere to turn.
	severity := report.SeverityWarning
	answered := slices.ContainsFunc(t.Looks, func(l cluster.Look) bool { return l.Outcome != cluster.LookUnreached })
	if a.stranded() && !answered && (!pool.Broken() || pool.Has(report.CodeNoServers)) {
		severity = report.SeverityError
	}
	if t.Given {
		findings = append(findings, a.deadTargets(severity)...)
	}

	unread := cluster.Where(t.Looks, func(l cluster.Look) bool { return l.Outcome != cluster.LookRead })
	switch {
	case len(findings) > 0:
		return failed(checkTargets, findings...)
	case t.WhyNot != "":
		return skipped(checkTargets, "%s", t.WhyNot)
	case len(t.Looks) == 0:
		return skipped(checkTargets, "they gave no address in time")
	case len(unread) == 0:
		return passed(checkTargets, "read the pool at %s", cluster.Count(len(t.Looks), "address", "addresses"))
	case unread[0].Failure != nil:
		return skipped(checkTargets, "the pool at %s could not be read: %s", unread[0].Addr, unread[0].Failure.Message)
	}
	return skipped(checkTargets, "they accept connections, but %s", a.NoPings)
}

// splits says what a survey of the targets would. A part that is cut off is for the other checks to explain.
func (t *Targets) splits() []report.Finding {
	if t.Pools.Kind == cluster.WAN {
		return nil
	}
	return slices.DeleteFunc(t.Pools.splits(t.Pools.wholes()).Findings, func(f report.Finding) bool {
		return f.Code == report.CodePoolPartitioned
	})
}

// stranded reports whether the agent needs a target in order to work.
func (a *Agent) stranded() bool {
	switch {
	case a.API != nil:
		return a.Pool.Status == nil
	case a.Kind == cluster.WAN:
		return len(a.Others) == 0
	case a.Pool.Agent == "":
		return true
	}
	return !a.Pool.leader().IsValid() && !slices.ContainsFunc(a.Pool.servers(), func(m cluster.Member) bool { return m.Name != a.Self.Name })
}

func (a *Agent) refusals(found Result) (findings []report.Finding) {
	problems := slices.Clone(a.Targets.Refusals)
	for _, look := range a.Targets.Looks {
		var problem *report.Error
		switch {
		case look.Outcome == cluster.LookRead && a.API != nil:
			problem = a.Targets.Obstacles[look.Addr]
		case look.Failure == nil:
		case a.gossipsWith(look.Addr): // as while a pool is part-way into encryption
		case look.Failure.Reason == report.CodeNotGossipPort, look.Failure.Reason == report.CodeWrongGossipKey && a.Targets.KeysAreOwn:
			problem = look.Failure
		}
		if subject := look.Addr.String(); problem != nil && !slices.ContainsFunc(problems, func(p Problem) bool { return p.Subject == subject && p.Reason == problem.Reason }) {
			problems = append(problems, Problem{subject, problem.Reason, problem.Message})
		}
	}
	for _, group := range byReason(problems) {
		// Where a join is only unconfirmed, nothing is known to be wrong.
		reason := group[0].Reason
		if reason != report.CodeUnconfirmed && !found.Has(reason) {
			subject := listed(group, subjectOf)
			findings = append(findings, refusal(reason, subject, fmt.Sprintf("%s can't join %s: %s", a.name(), subject, group[0].Detail)))
		}
	}
	return findings
}

func (a *Agent) gossipsWith(addr netip.AddrPort) bool {
	return a.Pool.Agent != "" && a.Pool.leader().IsValid() && slices.ContainsFunc(a.Pool.Members, func(m cluster.Member) bool { return m.Alive() && m.Addr == addr })
}

// behindNAT finds a target that answers for servers, none of which answers at the address that it advertises.
func (a *Agent) behindNAT() []report.Finding {
	silent := func(addr netip.AddrPort) bool {
		return slices.ContainsFunc(a.Reach, func(r cluster.Reach) bool { return r.Member.Addr == addr && Silent(r) })
	}
	for _, look := range a.Targets.Looks {
		servers := cluster.AliveServers(look.Members)
		if len(servers) == 0 || slices.ContainsFunc(look.Members, func(m cluster.Member) bool { return m.Addr == look.Addr }) ||
			slices.ContainsFunc(servers, func(m cluster.Member) bool { return !silent(m.Addr) }) {
			continue
		}
		return []report.Finding{newError(report.CodeAdvertiseUnreachable, listed(servers, nameOf),
			fmt.Sprintf("%s answers for %s, but nothing answers at what is advertised there, which is where the agent goes after a join", look.Addr, listed(servers, atGossipPort)),
			"set advertise_addr on the servers to addresses that this host can reach, or give this host a route to them")}
	}
	return nil
}

func (a *Agent) deadTargets(severity report.Severity) (findings []report.Finding) {
	problems := slices.Clone(a.Targets.Unresolved)
	port := cluster.UsualPort(a.Kind)
	for _, look := range a.Targets.Looks {
		// A stopped agent's own port is closed, of course.
		if look.Outcome == cluster.LookUnreached && look.Addr != a.Self.In(a.Kind).Advertise {
			problems, port = append(problems, Problem{look.Addr.String(), look.Failure.Reason, look.Failure.Message}), look.Addr.Port()
		}
	}
	for _, group := range byReason(problems) {
		subject, reason := listed(group, subjectOf), group[0].Reason
		f := newError(reason, subject, fmt.Sprintf("there is nothing to join at %s, among the targets: %s", subject, group[0].Detail),
			fmt.Sprintf("check that Consul runs there, with that address as bind_addr, "+
				"and that %[1]d/tcp and %[1]d/udp are open; or take it out of the targets", port))
		if reason == report.CodeUnresolved {
			f.Fix = report.UsualHint(reason)
		}
		f.Severity = severity
		findings = append(findings, f)
	}
	return findings
}

func byReason(problems []Problem) (groups [][]Problem) {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Subject, b.Subject))
	})
	for _, p := range problems {
		if n := len(groups) - 1; n >= 0 && groups[n][0].Reason == p.Reason {
			groups[n] = append(groups[n], p)
		} else {
			groups = append(groups, []Problem{p})
		}
	}
	return groups
}

func subjectOf(p Problem) string { return p.Subject }
