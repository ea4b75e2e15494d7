package join

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/discover"
)

// diagnose puts a verdict into words.
func (r *round) diagnose(d decision) *Error {
	reason := d.verdict.reason
	switch reason {
	case ReasonJoined:
		return failure(reason, "%s", r.describeMembership())
	case ReasonAloneAllowed:
		return failure(reason, "%s, which --allow-alone accepts", r.describeStanding())
	case ReasonResolved:
		return failure(reason, "%s", count(len(r.addresses), "address", "addresses"))
	case ReasonJoinNeeded:
		if r.purpose.mayJoin() {
			return failure(ReasonNotJoined, "%s, and time ran out before it could join", r.describeStanding()).withHint("raise --timeout")
		}
		return failure(reason, "%s, and a join is needed", r.describeStanding())
	case ReasonRequireUnmet:
		return r.diagnoseRequirement(d.tally)
	case ReasonUnsure:
		if r.raftErr != nil {
			return failure(reason, "%s can't tell whether its cluster works: the status API gave no answer", r.self.Name)
		}
		return failure(reason, "%s is waiting for the servers in its pool to make it a Raft peer", r.self.Name)
	case ReasonUnresolved:
		return r.diagnoseUnresolved()
	case ReasonAccessDenied:
		if r.hasLeader() {
			return failure(reason, "%s, and no target is a Raft peer", r.denial.Message).
				withHint(`pass a token with agent "NODE" write and node_prefix "" read, or the recovery token, or make a server one of the targets`)
		}
		return r.denial
	case ReasonMembersFiltered:
		return failure(reason, "the token hides part of %s's member list, so it can't be told whether the targets are members", r.self.Name)
	case ReasonAgentLeft:
		return agentLeft(r.self)
	case ReasonWANUnavailable:
		return wanUnavailable(r.self)
	case ReasonNotJoined:
		return r.diagnoseNotJoined(d)
	default:
		return r.diagnoseRefusal(d)
	}
}

func agentLeft(self *Self) *Error {
	return failure(ReasonAgentLeft, "the agent %s has left its pool, or is leaving it", self.Name)
}

func wanUnavailable(self *Self) *Error {
	if self.isServer() {
		return failure(ReasonWANUnavailable, "%s has its WAN port turned off", self.Name)
	}
	return failure(ReasonWANUnavailable, "%s is a client, and only servers are in the WAN pool", self.Name)
}

func (r *round) describeMembership() string {
	switch {
	case r.self == nil:
		return fmt.Sprintf("the agent is in the cluster led by %s", r.raft.Leader.Addr())
	case r.Pool == WAN:
		return fmt.Sprintf("%s is on the WAN with %s", r.self.nameIn(WAN), strings.Join(datacenters(r.roster.servers), ", "))
	case r.hasLeader():
		return fmt.Sprintf("%s is in %s, led by %s", r.self.Name, r.self.Datacenter, r.raft.Leader.Addr())
	}
	return r.describeStanding()
}

// describeStanding says whom the agent has for company.
func (r *round) describeStanding() string {
	switch {
	case r.Pool == WAN && r.roster.others == 0:
		return fmt.Sprintf("%s has no other datacenter on the WAN", r.self.nameIn(WAN))
	case r.Pool == WAN:
		return r.describeMembership()
	case r.roster.others == 0 && !r.roster.filtered:
		return fmt.Sprintf("%s is alone in %s", r.self.Name, r.self.Datacenter)
	case r.roster.filtered:
		return fmt.Sprintf("%s is in %s", r.self.Name, r.self.Datacenter)
	}
	return fmt.Sprintf("%s is in %s with %s", r.self.Name, r.self.Datacenter, count(r.roster.others, "other member", "other members"))
}

func (r *round) diagnoseRequirement(t tally) *Error {
	have := t.self + t.members
	if r.Require == RequireAll && t.outside == 0 {
		return failure(ReasonRequireUnmet, "--require all needs every target to resolve").withHint(reasons[ReasonUnresolved].hint)
	}
	return failure(ReasonRequireUnmet, "only %d of %s are in %s's pool, short of --require %s",
		have, count(len(r.addresses), "address", "addresses"), r.self.Name, r.Require)
}

// unresolvedHints has the next step for each kind of target that is not a name.
var unresolvedHints = map[discover.Kind]string{
	discover.KindTemplate: "check that the template matches an interface of this host",
	discover.KindFile:     "check that the file exists, can be read, and lists the servers",
	discover.KindExec:     "run the program by hand: it must print the servers and exit 0",
	discover.KindProvider: "check the provider's credentials, and that its keys select running instances",
}

func (r *round) diagnoseUnresolved() *Error {
	problem := failure(ReasonUnresolved, "no target resolved")
	if len(r.targets.answers) == 1 {
		a := r.targets.answers[0]
		problem.Message, problem.Hint = fmt.Sprintf("%s gave no address", a.target), unresolvedHints[a.target.Kind()]
	}
	for _, a := range r.targets.answers {
		name, _, _ := strings.Cut(a.target.String(), ":")
		switch {
		case len(a.Dropped) > 0:
			return problem.withHint("every address is outside --allow-cidr: correct the targets, or widen it")
		case strings.HasSuffix(strings.TrimSuffix(name, "."), ".consul"):
			return problem.withHint("Consul itself answers names under .consul, so this name may only work once joined: use one that other DNS serves")
		}
	}
	return problem
}

func (r *round) diagnoseNotJoined(d decision) *Error {
	if r.hasLeader() {
		return failure(ReasonNotJoined, "%s has a leader in %s, but no target is in its pool: the target list looks stale", r.self.Name, r.self.Datacenter).
			withHint("bring the targets up to date with the cluster's servers")
	}
	problem := failure(ReasonNotJoined, "%s", r.describeStanding())
	var ports []uint16
	for i, f := range d.findings {
		if f.cause != nil && f.cause.Hint != "" {
			return problem.withHint(f.cause.Hint)
		}
		if f.state == StateUnreachable {
			ports = append(ports, r.addresses[i].Port())
		}
	}
	switch {
	case len(ports) > 0 && r.usualUse(slices.Min(ports)) != "":
		return problem.withHint(reasons[ReasonNotGossipPort].hint)
	case len(ports) > 0:
		return problem.withHint(fmt.Sprintf("check that Consul runs on those hosts, and that %[1]d/tcp and %[1]d/udp are open", slices.Min(ports)))
	case d.tally.outside == 0:
		return problem.withHint("the targets name only this agent: add the other servers, or pass --allow-alone if it is meant to be the first")
	case r.outOfTime:
		return problem.withHint("raise --timeout, so that every address can be tried")
	}
	return problem
}

func (r *round) diagnoseRefusal(d decision) *Error {
	reason := d.verdict.reason
	// The least address, so that the message does not depend on the shuffle.
	var addr netip.AddrPort
	var found finding
	for i, f := range d.findings {
		if f.state == StateRefused && f.reason == reason && (!addr.IsValid() || r.addresses[i].Compare(addr) < 0) {
			addr, found = r.addresses[i].AddrPort, f
		}
	}
	problem := failure(reason, "%s can't join %s: %s", r.self.Name, addr, r.describe(addr, found))
	switch {
	case found.cause != nil && found.cause.Hint != "":
		problem.Hint = found.cause.Hint
	case r.purpose == watching && (reason == ReasonWouldMerge || reason == ReasonServersPaused):
		problem.Hint = reasons[reason].hint + "; once the old cluster is gone for good, SIGHUP makes this process forget the refusal"
	case reason == ReasonUnconfirmed && !r.self.gossip(r.Pool).Encrypted:
		problem.Hint = "check that the address is a Consul gossip port, or pass --require server to accept any alive server as a match"
	}
	return problem
}

// plan says what Ensure would do after the same decision.
func plan(d decision) string {
	switch {
	case d.step == joinAddress:
		return fmt.Sprintf("join %s, then verify", d.target)
	case d.verdict.ground != notJoined:
		return "change nothing, and exit 0"
	case d.verdict.forGood:
		return fmt.Sprintf("stop at once, and exit %d", d.verdict.reason.ExitCode())
	case d.verdict.reason.ExitCode() == exitDenied:
		return fmt.Sprintf("try again for %s, then exit %d", denialPatience, exitDenied)
	}
	return fmt.Sprintf("try again with backoff, and exit %d if nothing changes before its deadline", d.verdict.reason.ExitCode())
}

func datacenters(members []*Member) []string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Datacenter
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
