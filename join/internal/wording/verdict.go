package wording

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Result gives the verdict, with its next step.
func (r Round) Result() *report.Error {
	reason := r.Verdict.Reason
	if denial := r.denial(); denial != nil {
		return denial
	}
	switch reason {
	case report.CodeJoined:
		return report.Fail(reason, "%s", r.describeMembership())
	case report.CodeAloneAllowed:
		return report.Fail(reason, "%s, which the AllowAlone option accepts", r.describeCompany())
	case report.CodeJoinNeeded:
		if r.Target.IsValid() && r.Members.Others > 0 {
			return report.Fail(reason, "a join is needed, because the target %s is outside this agent's pool; %s%s",
				r.Target, r.describeCompany(), r.describeMove())
		}
		return report.Fail(reason, "%s, and a join is needed%s", r.describeCompany(), r.describeMove())
	case report.CodeRequireUnmet:
		return r.diagnoseRequirement()
	case report.CodeUnsure:
		if r.RaftErr != nil {
			return report.Fail(reason, "%s can't tell whether its cluster works: the status API gave no answer%s",
				r.Self.Name, r.statusWords())
		}
		if !r.Self.IsServer() {
			return report.Fail(reason, "%s is waiting for the servers in its pool to elect their first leader", r.Self.Name)
		}
		return report.Fail(reason, "%s is waiting for the servers in its pool to make it a Raft peer", r.Self.Name)
	case report.CodeUnresolved:
		return r.Unresolved
	case report.CodeAccessDenied:
		if r.HasLeader() {
			return report.Fail(reason, "%s, and no target is a Raft peer, which would show without a token that the agent "+
				"is joined", r.Denial.Message).
				WithHint(`pass a token with agent "NODE" write and node_prefix "" read, or the recovery token, or make a server one of the targets`)
		}
		return r.Denial
	case report.CodeMembersFiltered:
		return report.Fail(reason, "the ACL token hides part of %s's member list, so consul-join can't tell whether "+
			"the targets are members", r.Self.Name)
	case report.CodeAgentLeft:
		return AgentLeft(r.Self)
	case report.CodeWANUnavailable:
		return WANUnavailable(r.Self)
	case report.CodeNotJoined:
		return r.diagnoseNotJoined()
	default:
		return r.diagnoseRefusal(reason)
	}
}

// statusWords gives the agent's own reason for a failed status API, such as an x509 error.
func (r Round) statusWords() string {
	if _, words, answered := strings.Cut(r.RaftErr.Error(), " answered 500 "); answered {
		return " (the agent says: " + words + ")"
	}
	return ""
}

// AgentLeft says that the agent is out of gossip.
func AgentLeft(self *cluster.Self) *report.Error {
	return report.Fail(report.CodeAgentLeft, "the agent %s has left its pool, or is leaving it", self.Name)
}

// WANUnavailable says why the agent has no part in the WAN pool.
func WANUnavailable(self *cluster.Self) *report.Error {
	if self.WAN.ViaMeshGateways {
		return cluster.MeshGatewaysOnly()
	}
	if self.IsServer() {
		return report.Fail(report.CodeWANUnavailable, "%s has its WAN port turned off", self.Name)
	}
	return report.Fail(report.CodeWANUnavailable, "%s is a client, and only servers are in the WAN pool", self.Name)
}

func (r Round) describeMembership() string {
	switch {
	case r.Self == nil:
		return fmt.Sprintf("the agent is in the cluster led by %s", r.Raft.Leader.Addr())
	case r.Pool == cluster.WAN:
		return fmt.Sprintf("%s is on the WAN with %s", r.Self.NameIn(cluster.WAN), strings.Join(datacenters(r.Members.Servers), ", "))
	case r.HasLeader():
		return fmt.Sprintf("%s is in %s, led by %s", r.Self.Name, r.Self.Datacenter, r.Raft.Leader.Addr())
	}
	return r.describeCompany()
}

// describeCompany says whom the agent has for company.
func (r Round) describeCompany() string {
	switch {
	case r.Pool == cluster.WAN && r.Members.Others == 0:
		return fmt.Sprintf("%s has no other datacenter on the WAN", r.Self.NameIn(cluster.WAN))
	case r.Pool == cluster.WAN:
		return r.describeMembership()
	case r.Members.Others == 0 && !r.Members.Filtered:
		return fmt.Sprintf("%s is alone in %s", r.Self.Name, r.Self.Datacenter)
	case r.Members.Filtered:
		return fmt.Sprintf("%s is in %s", r.Self.Name, r.Self.Datacenter)
	case r.hasNoServer():
		return fmt.Sprintf("%s can't serve requests: it is in %s with %s, but no server is alive", r.Self.Name,
			r.Self.Datacenter, cluster.Count(r.Members.Others, "other client", "other clients"))
	}
	return fmt.Sprintf("%s is in %s with %s", r.Self.Name, r.Self.Datacenter, cluster.Count(r.Members.Others, "other member", "other members"))
}

// describeMove is a clause for an agent that has a server under its old address, and else empty.
func (r Round) describeMove() string {
	old := r.MovedServer()
	if old == nil {
		return ""
	}
	return fmt.Sprintf("; the server %s has moved from %s, and the agent accepts its new address only 30 s after it "+
		"saw the old one fail", old.Name, old.Addr)
}

func (r Round) diagnoseRequirement() *report.Error {
	have := r.Counts.Self + r.Counts.Members
	if r.Require == policy.RequireAll && r.Counts.Outside == 0 {
		return report.Fail(report.CodeRequireUnmet, "the RequireAll option needs every target to resolve").
			WithHint(report.UsualHint(report.CodeUnresolved))
	}
	if int(r.Require) > len(r.Addresses) {
		return report.Fail(report.CodeRequireUnmet, "the Require option asks for %s addresses, but the targets give only %d",
			r.Require, len(r.Addresses)).WithHint("add the missing targets, or lower the Require option")
	}
	return report.Fail(report.CodeRequireUnmet, "only %d of %s are in %s's pool, and the Require option asks for %s%s",
		have, cluster.Count(len(r.Addresses), "address", "addresses"), r.Self.Name, r.Require, r.describeOutsider())
}

// describeOutsider names the least address that is not in the pool, so that the shuffle does not change the message.
func (r Round) describeOutsider() string {
	var outside []netip.AddrPort
	for i, j := range r.Judged {
		if j.Outside() {
			outside = append(outside, r.Addresses[i].AddrPort)
		}
	}
	if len(outside) == 0 {
		return ""
	}
	return fmt.Sprintf("; %s is one that is not", slices.MinFunc(outside, netip.AddrPort.Compare))
}

func (r Round) diagnoseNotJoined() *report.Error {
	if r.Listing.CutShort {
		return report.Fail(report.CodeNotJoined, "%s sees the cluster's members, but time ran out before the cluster said "+
			"whether it lists %[1]s", r.Self.Name).WithHint("raise the context's timeout")
	}
	if r.Target.IsValid() {
		return report.Fail(report.CodeNotJoined, "%s, and time ran out before it could join", r.describeCompany()).
			WithHint("raise the context's timeout")
	}
	if r.Isolated() {
		return report.Fail(report.CodeNotJoined, "%s has a leader through Raft, but is alone in gossip: "+
			"it sees no other alive member", r.Self.Name).
			WithHint(fmt.Sprintf("make the other servers targets, and check that %[1]d/tcp and %[1]d/udp are open between them", r.Self.Addr.Port()))
	}
	if r.HasLeader() {
		return report.Fail(report.CodeNotJoined,
			"%s is in a working cluster in %s, but no target is a member of it: the target list looks stale",
			r.Self.Name, r.Self.Datacenter).
			WithHint("bring the targets up to date with the cluster's servers, or start them if they are only down")
	}
	problem := report.Fail(report.CodeNotJoined, "%s%s", r.describeCompany(), r.describeMove())
	if r.MovedServer() != nil {
		return problem.WithHint("wait 30 s, and try again")
	}
	var ports []uint16
	for i, j := range r.Judged {
		if j.Cause != nil && j.Cause.Hint != "" {
			return problem.WithHint(j.Cause.Hint)
		}
		if j.State == report.StateWaiting && j.Reason == report.CodeNoAnswer {
			if r.usualUse(r.Addresses[i].Port()) != "" {
				return problem.WithHint(report.UsualHint(report.CodeNotGossipPort))
			}
			return problem.WithHint("a target accepts connections and then stalls: check that it is a Consul gossip port, and that its agent is not frozen or overloaded")
		}
		if j.State == report.StateUnreachable {
			ports = append(ports, r.Addresses[i].Port())
		}
	}
	switch {
	case len(ports) > 0 && r.usualUse(slices.Min(ports)) != "":
		return problem.WithHint(report.UsualHint(report.CodeNotGossipPort))
	case len(ports) > 0:
		return problem.WithHint(fmt.Sprintf("check that Consul runs on those hosts, that its bind_addr is the address tried, and that %[1]d/tcp and %[1]d/udp are open", slices.Min(ports)))
	case r.Counts.Outside == 0:
		return problem.WithHint("the targets name only this agent: add the other servers, " +
			"or pass the AllowAlone option if it is meant to be the first")
	case r.OutOfTime:
		return problem.WithHint("raise the context's timeout, so that every address can be tried")
	}
	return problem
}

func (r Round) diagnoseRefusal(reason report.Code) *report.Error {
	// The least address, so that the message does not depend on the shuffle.
	var addr netip.AddrPort
	var found rule.Judgement
	for i, j := range r.Judged {
		if j.State == report.StateRefused && j.Reason == reason && (!addr.IsValid() || r.Addresses[i].Compare(addr) < 0) {
			addr, found = r.Addresses[i].AddrPort, j
		}
	}
	problem := report.Fail(reason, "%s can't join %s: %s", r.Self.Name, addr, r.Address(addr, found))
	switch {
	case found.Cause != nil && found.Cause.Hint != "":
		problem.Hint = found.Cause.Hint
	case reason == report.CodeWouldMerge && r.bothElectedThemselves(r.Seen[addr]):
		problem.Hint = "correct the targets; or, if these are meant to be one cluster, choose the server whose data " +
			"can be lost, remove bootstrap (or bootstrap_expect = 1) from its configuration, " +
			"stop it, and move its data directory aside. Each has elected itself, " +
			"so the AllowMerge option would leave two leaders"
	case found.BySnapshot:
		problem.Hint = "correct the targets; or, to move this agent to that cluster, " + ForgetClusterHint
	case found.Admission == judge.AnotherCluster && len(r.Self.RaftPeers) > 0 && !r.HasLeader():
		problem.Hint = ReplacedServerHint
	case found.Admission == judge.NoReplacement && r.Seen[addr].Readable():
		problem.Hint = followHint
	case found.Admission == judge.NoReplacement:
		problem.Hint = "run as a user who can read the agent's gossip key, " +
			"or pass the GossipKeyFile option; or, " + followHint
	case reason == report.CodeUnconfirmed && r.Members.Filtered:
		problem.Hint = `use the agent's recovery token, or one with node_prefix "" { policy = "read" }, so that its servers can be seen`
	case reason == report.CodeUnconfirmed && r.Seen[addr].Readable():
		problem.Hint = "run as a user who can read the agent's TLS files, and check that the servers' RPC port " +
			"(8300/tcp) is open, so that they can be asked; or run consul-join ensure on that host instead, " +
			"with this one as its target"
	case found.Admission == judge.JoinsFromItsSide:
		problem.Hint = "if that host belongs to this cluster, run consul-join ensure there, " +
			"with this cluster as its target. If not, correct the targets. Forcing the join with the AllowMerge option " +
			"can corrupt the data of both"
	case reason == report.CodeUnconfirmed && !r.Self.In(r.Pool).Encrypted:
		problem.Hint = "check that the address is a Consul gossip port, and that its agent is not frozen. If " +
			"the agent only needs an alive server, whether or not that is a target, pass the RequireServer " +
			"option"
	}
	return problem
}

// The ways out of a refusal, for a client that is cut off, an agent that is moving, and a server with a Raft log.
const (
	followHint = "if that cluster has replaced this agent's own, pass the FollowAny option, " +
		"or restart the agent (without ACLs, consul force-leave of each failed server also works). " +
		"If it has not, correct the targets, and start the old servers"
	ForgetClusterHint = "run consul force-leave with this agent's name on a member of the cluster that it must " +
		"stay out of; then stop this agent if it runs, and delete serf/local.snapshot from its data directory"
	ReplacedServerHint = "if that is another cluster, correct the targets. If it is this server's own cluster, " +
		"and all its peers were replaced while it was off: stop this server, move its whole data directory aside, " +
		"and start it again. Don't move only raft/: that keeps its node ID, " +
		"which would let its old peers into the cluster"
)

func (r Round) bothElectedThemselves(s *rule.Seen) bool {
	own := r.Self.Bootstrap || slices.ContainsFunc(r.Members.Servers, func(m *cluster.Member) bool { return m.Bootstrap })
	return own && slices.ContainsFunc(s.Servers, func(m cluster.Member) bool { return m.Bootstrap })
}

// Plan says what Ensure would do after the same decision.
func Plan(d rule.Decision, denialPatience time.Duration) string {
	reason := d.Verdict.Reason
	switch {
	case d.Target.IsValid():
		return fmt.Sprintf("join %s, then verify", d.Target)
	case d.Verdict.Joined():
		return "change nothing, and exit 0"
	case d.Verdict.ForGood:
		return fmt.Sprintf("stop at once, and exit %d", reason.ExitCode())
	case report.KindOf(reason) == report.Denied:
		return fmt.Sprintf("try again for %s, then exit %d", denialPatience, reason.ExitCode())
	}
	return fmt.Sprintf("try again with backoff, and exit %d if nothing changes before its deadline", reason.ExitCode())
}

func datacenters(members []*cluster.Member) []string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Datacenter
	}
	slices.Sort(names)
	return slices.Compact(names)
}
