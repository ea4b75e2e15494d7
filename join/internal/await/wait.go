// Package await blocks until an agent's cluster is in a given state.
package await

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

const (
	waitPollMin = 50 * time.Millisecond
	waitPollMax = 500 * time.Millisecond
)

const needNodeRead = `use the agent's recovery token, or one with node_prefix "" { policy = "read" }`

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
	// hear from the leader and are level with its log. On a client it needs operator:read.
	Voters int
	// CaughtUp asks that the agent itself be such a server.
	CaughtUp bool
	// SafeToStop asks that such servers make a quorum without the agent. It always holds for a client.
	SafeToStop bool
	// Without names servers that must be neither Raft peers nor alive members.
	Without []string
	// RPC is how the agent calls the servers. Voters, CaughtUp and SafeToStop ask them in the same way.
	RPC cluster.RPCSettings
}

func (c Condition) asksServers() bool { return c.Voters > 0 || c.CaughtUp || c.SafeToStop }

// waiter is a condition, and what lasts from one poll of it to the next.
type waiter struct {
	Condition
	agent cluster.Agent
	own   ownLine
	// patience is how long a server has to answer.
	patience time.Duration
	// lockedOut says why the servers take no call from this process. They log each try, so there is no second.
	lockedOut   string
	deniedSince time.Time
	// hopeless is set once waiting can't help.
	hopeless bool
}

// denied ends the wait, unless the token starts to work soon.
func (w *waiter) denied(denial *report.Error) *report.Error {
	if w.deniedSince.IsZero() {
		w.deniedSince = time.Now()
	}
	w.hopeless = time.Since(w.deniedSince) > denialPatience
	return denial
}

func (c Condition) needsMembers() bool {
	return c.Members > 0 || c.Servers > 0 || len(c.Nodes) > 0 || len(c.Datacenters) > 0
}

// Wait blocks until a condition holds or ctx ends, and never joins. The
// report's Joined says whether it held. progress, if not nil, is called after
// each poll.
func Wait(ctx context.Context, agent cluster.Agent, condition Condition, progress func(report.Report)) report.Report {
	began := time.Now()
	pause := waitPollMin
	var last report.Report
	w := &waiter{Condition: condition, agent: agent, patience: probe.Limit}
	if deadline, has := ctx.Deadline(); has {
		// A silent server must leave time to count the others.
		w.patience = min(w.patience, time.Until(deadline)/2)
	}
	for polls := 1; ; polls++ {
		result := w.poll(ctx)
		if polls == 1 || result.Joined || !cluster.Expired(ctx) {
			last = result
			last.Pool, last.Rounds = condition.Pool, polls
		}
		last.ElapsedSeconds = cluster.SecondsSince(began)
		if progress != nil {
			progress(last)
		}
		if report.KindOf(result.Reason) != report.Denied {
			w.deniedSince = time.Time{}
		}
		hopeless := w.hopeless || report.RefusedForGood(last.Reason) || last.Reason == report.CodeUsage
		if last.Joined || hopeless || !cluster.Sleep(ctx, pause) {
			last.ElapsedSeconds = cluster.SecondsSince(began)
			return last
		}
		pause = min(pause*3/2, waitPollMax)
	}
}

func (w *waiter) poll(ctx context.Context) report.Report {
	c, agent, readSelf := w.Condition, w.agent, w.agent.Self
	if c.asksServers() {
		readSelf = agent.SelfOrPartial // without a leader, the whole account can be held back
	}
	// A denial still shows that the API is up, and the leader needs no token.
	self, denial := probe.ReadSelf(ctx, readSelf)
	switch {
	case denial != nil && denial.Reason != report.CodeAccessDenied:
		return report.Of(denial)
	case self != nil && !self.Alive():
		return report.Of(wording.AgentLeft(self))
	case self != nil && c.Pool == cluster.WAN && !self.WAN.Advertise.IsValid():
		return report.Of(wording.WANUnavailable(self))
	}

	var parts conditionParts
	result := &report.Error{Reason: report.CodeConditionUnmet}
	if c.needsMembers() {
		members, err := probe.ReadMembers(ctx, agent, c.Pool)
		if err != nil {
			return report.Of(err)
		}
		c.checkMembers(members, &parts)
		if len(parts.missing) > 0 && filtered(members, self, c.Pool) {
			result = report.Fail(report.CodeMembersFiltered, ", as far as the token shows").WithHint(needNodeRead)
		}
	}
	var raft cluster.Raft
	if c.Leader || len(c.Without) > 0 {
		raft, _ = probe.ReadRaft(ctx, agent) // no answer is no leader
	}
	if c.Leader {
		parts.add(raft.Leader.IsValid(), "a leader")
	}
	if len(c.Without) > 0 {
		if err := w.checkWithout(ctx, self, denial, raft, &parts); err != nil {
			return report.Of(err)
		}
	}
	if c.asksServers() {
		if err := w.checkServers(ctx, self, denial, &raft, &parts); err != nil {
			return report.Of(err)
		}
	}

	switch {
	case len(parts.missing) > 0:
		result.Message = "waiting for " + strings.Join(parts.missing, ", ") + result.Message
		result.Hint = cmp.Or(result.Hint, parts.hint)
	case len(parts.met) > 0:
		result = report.Fail(report.CodeConditionMet, "the pool has %s", strings.Join(parts.met, ", "))
	default:
		result = report.Fail(report.CodeConditionMet, "the agent answers")
	}
	outcome := report.Of(result)
	outcome.Joined, outcome.Agent = len(parts.missing) == 0, cluster.NewAgentReport(self, c.Pool, raft)
	outcome.Ready = outcome.Joined
	return outcome
}

// filtered reports whether ACLs may have hidden some members. self is nil where they hid that.
func filtered(members []cluster.Member, self *cluster.Self, pool cluster.Pool) bool {
	return self == nil || len(members) < self.In(pool).Members
}

// conditionParts holds the parts of a condition in words.
type conditionParts struct {
	met, missing []string
	hint         string // the next step, where the usual one does not fit
}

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
			onWAN := c.Pool == cluster.WAN && strings.EqualFold(m.Name, node+"."+m.Datacenter)
			return m.Alive() && (strings.EqualFold(m.Name, node) || onWAN)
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
