// Package await blocks until an agent's cluster is in a given state.
package await

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/internal/wording"
)

const (
	waitPollMin = 50 * time.Millisecond
	waitPollMax = 500 * time.Millisecond
)

// Condition is a state of the agent's pool. Every part must hold at once, and
// only alive members count, the agent among them. The zero value holds as soon
// as the agent's API answers.
type Condition struct {
	Pool        cluster.Pool
	Members     int      // at least this many
	Servers     int      // at least this many
	Nodes       []string // by name; on the WAN, with or without the datacenter
	Datacenters []string // each has a member; for the WAN
	Leader      bool     // the agent's own datacenter has one
	// Voters asks for that many servers of the agent's own datacenter that vote,
	// are alive and have caught up. It needs a [*Client], and operator:read.
	Voters int
}

func (c Condition) needsMembers() bool {
	return c.Members > 0 || c.Servers > 0 || len(c.Nodes) > 0 || len(c.Datacenters) > 0
}

// Wait blocks until a condition holds or ctx ends, and never joins. The
// report's Joined says whether it held. progress, if not nil, is called after
// each poll.
func Wait(ctx context.Context, agent cluster.Agent, condition Condition, progress func(cluster.Report)) cluster.Report {
	began := time.Now()
	pause := waitPollMin
	var last cluster.Report
	var firstDenied time.Time
	for polls := 1; ; polls++ {
		report := condition.poll(ctx, agent)
		if polls == 1 || report.Joined || !cluster.Expired(ctx) {
			last = report
			last.Pool, last.Rounds = condition.Pool, polls
		}
		last.ElapsedSeconds = cluster.SecondsSince(began)
		if progress != nil {
			progress(last)
		}
		denied := last.Hint == needOperatorRead
		if denied && firstDenied.IsZero() {
			firstDenied = time.Now()
		}
		hopeless := cluster.RefusedForGood(last.Reason) || last.Reason == cluster.ReasonUsage || denied && time.Since(firstDenied) > denialPatience
		if last.Joined || hopeless || !cluster.Sleep(ctx, pause) {
			last.ElapsedSeconds = cluster.SecondsSince(began)
			return last
		}
		pause = min(pause*3/2, waitPollMax)
	}
}

func (c Condition) poll(ctx context.Context, agent cluster.Agent) cluster.Report {
	// A denial still shows that the API is up, and the leader needs no token.
	self, denial := probe.ReadSelf(ctx, agent.Self)
	switch {
	case denial != nil && denial.Reason != cluster.ReasonAccessDenied:
		return cluster.ReportOf(denial)
	case self != nil && !self.Alive():
		return cluster.ReportOf(wording.AgentLeft(self))
	case self != nil && c.Pool == cluster.WAN && !self.WAN.Advertise.IsValid():
		return cluster.ReportOf(wording.WANUnavailable(self))
	}

	var parts conditionParts
	result := &cluster.Error{Reason: cluster.ReasonConditionUnmet}
	if c.needsMembers() {
		members, err := probe.ReadMembers(ctx, agent, c.Pool)
		if err != nil {
			return cluster.ReportOf(err)
		}
		c.checkMembers(members, &parts)
		if len(parts.missing) > 0 && rule.NewMemberList(members, self, c.Pool).Filtered {
			result = cluster.Fail(cluster.ReasonMembersFiltered, ", as far as the token shows").
				WithHint(`use the agent's recovery token, or one with node_prefix "" { policy = "read" }`)
		}
	}
	var raft cluster.Raft
	if c.Leader || c.Voters > 0 {
		raft, _ = probe.ReadRaft(ctx, agent) // no answer is no leader
	}
	if c.Leader {
		parts.add(raft.Leader.IsValid(), "a leader")
	}
	if c.Voters > 0 {
		if err := c.checkVoters(ctx, agent, raft, &parts); err != nil {
			return cluster.ReportOf(err)
		}
	}

	switch {
	case len(parts.missing) > 0:
		result.Message = "waiting for " + strings.Join(parts.missing, ", ") + result.Message
	case len(parts.met) > 0:
		result = cluster.Fail(cluster.ReasonConditionMet, "the pool has %s", strings.Join(parts.met, ", "))
	default:
		result = cluster.Fail(cluster.ReasonConditionMet, "the agent answers")
	}
	report := cluster.ReportOf(result)
	report.Joined, report.Agent = len(parts.missing) == 0, cluster.NewAgentReport(self, c.Pool, raft)
	report.Ready = report.Joined
	return report
}

// conditionParts holds the parts of a condition in words.
type conditionParts struct{ met, missing []string }

func (p *conditionParts) add(holds bool, words string) {
	if holds {
		p.met = append(p.met, words)
	} else {
		p.missing = append(p.missing, words)
	}
}

func (p *conditionParts) addCount(have, want int, what string) {
	switch {
	case want == 0:
	case have < want:
		p.add(false, fmt.Sprintf("more %[3]s (%[1]d of %[2]d %[3]s)", have, want, what))
	default:
		p.add(true, fmt.Sprintf("%d of %d %s", have, want, what))
	}
}

func (c Condition) checkMembers(members []cluster.Member, parts *conditionParts) {
	var alive, servers int
	for i := range members {
		if members[i].Alive() {
			alive++
			if members[i].IsServer() {
				servers++
			}
		}
	}
	parts.addCount(alive, c.Members, "members")
	parts.addCount(servers, c.Servers, "servers")

	for _, node := range c.Nodes {
		parts.add(slices.ContainsFunc(members, func(m cluster.Member) bool {
			return m.Alive() && (strings.EqualFold(m.Name, node) || c.Pool == cluster.WAN && strings.EqualFold(m.Name, node+"."+m.Datacenter))
		}), "node "+node)
	}
	for _, datacenter := range c.Datacenters {
		parts.add(slices.ContainsFunc(members, func(m cluster.Member) bool {
			return m.Alive() && strings.EqualFold(m.Datacenter, datacenter)
		}), "datacenter "+datacenter)
	}
}

// denialPatience covers the moment after an election, before tokens start to work.
const denialPatience = 5 * time.Second
