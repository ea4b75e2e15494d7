package wording

import (
	"fmt"
	"net/netip"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// Address says what the rule made of an address.
func (r Round) Address(addr netip.AddrPort, j rule.Judgement) string {
	var words string
	switch j.State {
	case report.StateSelf:
		if j.Member != nil {
			return j.Member.Name + ", of this agent's own datacenter"
		}
		return "this agent"
	case report.StateMember:
		return fmt.Sprintf("member %s, an alive %s", j.Member.Name, j.Member.Role) + shownAsLeaving(j.Member)
	case report.StatePeer:
		return "a Raft peer"
	case report.StateAlias:
		return "an alias: another address that leads to this agent's pool"
	case report.StateWayBack:
		if r.Pool == cluster.WAN {
			return "leads back to this agent's own datacenter"
		}
		return "leads back to this agent"
	case report.StateJoinable:
		words = "joinable"
		if s := r.Seen[addr]; !s.Readable() {
			words += ", though " + Seen(s)
		}
	case report.StateRefused:
		words = r.describeRefusal(addr, j)
	case report.StateUnreachable:
		words = j.Cause.Message
	case report.StateWaiting:
		words = r.describeWaiting(addr, j)
	default:
		if r.Verdict.Joined() || r.Target.IsValid() {
			return "not checked, as there was no need"
		}
		return "not checked"
	}

	if j.Member != nil {
		words += fmt.Sprintf(" (member %s, %s)", j.Member.Name, j.Member.Status)
	}
	if use := r.usualUse(addr.Port()); use != "" && j.State != report.StateJoinable {
		words += fmt.Sprintf("; port %d is usually %s", addr.Port(), use)
	}
	return words
}

func (r Round) describeRefusal(addr netip.AddrPort, j rule.Judgement) string {
	if j.Cause != nil {
		return j.Cause.Message
	}
	s := r.Seen[addr]
	switch j.Reason {
	case report.CodeWouldMerge:
		return describeMerge(s, j)
	case report.CodeSplitBrain:
		return fmt.Sprintf("the targets lead to two clusters, one at this address and one at %s, and equally "+
			"many lead to each", j.Rival)
	case report.CodeServersPaused:
		return fmt.Sprintf("it is another cluster, and this agent's own server %s at %s still accepts connections, "+
			"so it may only be paused", j.Culprit.Name, j.Culprit.Addr)
	case report.CodeUnconfirmed:
		return "it may be another cluster: " + r.missingEvidence(s, j.Admission)
	default:
	}
	if !s.Readable() {
		return fmt.Sprintf("it is on the %s pool's port, and %s", poolName(cluster.OtherPool(r.Pool)), Seen(s))
	}
	return Obstacle(j.Reason, &s.Summary, j.Culprit, r.Self, r.Pool)
}

// Screen turns a look into a failure if its pool would be the wrong one for an agent.
// It passes over whatever is not known of the agent.
func Screen(look cluster.Look, self *cluster.Self, kind cluster.Pool) cluster.Look {
	if look.Outcome != cluster.LookRead {
		return look
	}
	summary := judge.Summarize(look, self, kind)
	reason, culprit := summary.Obstacle(self, kind)
	if reason == "" {
		return look
	}
	failure := report.Fail(reason, "%s", Obstacle(reason, &summary, culprit, self, kind))
	return cluster.Look{Addr: look.Addr, Outcome: cluster.LookUnreadable, Failure: failure}
}

// Obstacle words what [judge.Summary.Obstacle] has found.
func Obstacle(why report.Code, s *judge.Summary, culprit *cluster.Member, self *cluster.Self, in cluster.Pool) string {
	switch why {
	case report.CodeWrongPool:
		return fmt.Sprintf("it is a %s pool, not a %s one", poolName(cluster.OtherPool(in)), poolName(in))
	case report.CodeWrongDatacenter:
		return fmt.Sprintf("that address is in datacenter %s, and this agent in %s", s.OtherDatacenter, self.Datacenter)
	case report.CodeNameConflict:
		return fmt.Sprintf("another agent named %s is already alive there, at %s", culprit.Name, culprit.Addr)
	case report.CodeNodeIDConflict:
		return fmt.Sprintf("this agent's node ID is already alive there, as %s at %s", culprit.Name, culprit.Addr)
	default:
		return "it speaks the gossip protocol, but is not a Consul agent"
	}
}

func shownAsLeaving(m *cluster.Member) string {
	if m.Alive() {
		return ""
	}
	return ", though this agent shows it as leaving"
}

func describeMerge(s *rule.Seen, j rule.Judgement) string {
	switch {
	case j.BySnapshot:
		return "it is another cluster: this agent's Serf snapshot lists the servers of its own cluster, and they still run"
	case j.Remembered:
		return "it was found to be another cluster, and this agent's own servers may only be paused"
	case !s.Readable():
		return "it is a server of another Raft cluster, and a join would merge the two"
	case len(s.Servers) == 0:
		return "it is a client of servers that are down and may be another cluster's, and a join could merge the two"
	case j.Admission == judge.JoinsFromItsSide:
		return fmt.Sprintf("its pool has %s that this cluster does not know, and a join could merge two clusters", cluster.Count(len(s.Servers), "server", "servers"))
	}
	return fmt.Sprintf("it is another cluster, with %s, and a join would merge the two", cluster.Count(len(s.Servers), "server", "servers"))
}

func (r Round) missingEvidence(s *rule.Seen, why judge.Admission) string {
	var servers []cluster.Member
	words := "not every server of this agent's pool could be asked whether it holds a Raft log"
	switch {
	case r.Members.Filtered && why != judge.NoReplacement:
		return "the ACL token hides this agent's own servers"
	case !s.Readable():
		return Seen(s)
	case why == judge.NoReplacement:
		return "this agent's own servers have failed and may return, and that pool has clients of its own, none of " +
			"which this agent knows"
	case why == judge.TheirLogUnknown:
		words, servers = "nothing shows that its servers are in this agent's Raft cluster", s.Servers
	default:
		for _, server := range r.Members.Servers {
			servers = append(servers, *server)
		}
	}
	for _, server := range servers {
		if answer, _ := r.AnswerOf(cluster.RPCAddr(&server)); answer.Cause != "" {
			return fmt.Sprintf("%s (%s: %s)", words, server.Name, answer.Cause)
		}
	}
	return words
}

func (r Round) describeWaiting(addr netip.AddrPort, j rule.Judgement) string {
	_, tried := r.Joins[addr]
	switch s := r.Seen[addr]; {
	case j.Reason == report.CodeStale:
		return "not tried: the target gave this address earlier, but does not resolve now"
	case j.Rival.IsValid():
		return fmt.Sprintf("not tried: the cluster at %s was chosen instead", j.Rival)
	case j.Reason == report.CodeUnsure:
		return "not tried until it is clear whether this agent's cluster works"
	case !tried && s.Readable() && r.OutOfTime:
		return "not tried: time ran out before it was clear that a join is safe"
	case tried || s.Readable():
		return "joined, but its pool does not list this agent yet"
	default:
		return "not tried yet: " + Seen(s)
	}
}

// Seen says what is at an address, as in "s1, a server of dc2, in a pool of 41".
func Seen(s *rule.Seen) string {
	switch {
	case s.Outcome == cluster.LookUnreached:
		return s.Failure.Message
	case s.Outcome == cluster.LookKeyless:
		return "its pool can't be read without the gossip key"
	case !s.Readable():
		return fmt.Sprintf("its pool can't be read (%s)", s.Failure.Message)
	case s.NotConsul:
		return fmt.Sprintf("a gossip pool of %d that is not Consul's", s.Alive)
	}
	pool := "pool"
	if s.WAN {
		pool = "WAN pool"
	}
	if s.Host != nil {
		return fmt.Sprintf("%s, a %s of %s, in a %s of %d", s.Host.Name, s.Host.Role, s.Host.Datacenter, pool, s.Alive)
	}
	words := fmt.Sprintf("an address that leads to a %s of %d", pool, s.Alive)
	if len(s.Servers) > 0 {
		words += fmt.Sprintf(", with server %s of %s", s.Servers[0].Name, s.Servers[0].Datacenter)
	}
	return words
}

// usualUse names what Consul has on a port by default, unless that is this pool's gossip.
func (r Round) usualUse(port uint16) string {
	switch port {
	case r.OwnPort:
		return ""
	case cluster.UsualPort(cluster.OtherPool(r.Pool)):
		return poolName(cluster.OtherPool(r.Pool)) + " gossip"
	case 8300:
		return "Consul's server RPC"
	case 8500:
		return "Consul's HTTP API"
	case 8501:
		return "Consul's HTTPS API"
	case 8502, 8503:
		return "Consul's gRPC API"
	case 8600:
		return "Consul's DNS"
	}
	return ""
}
