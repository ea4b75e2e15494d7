// Package await blocks until an agent's cluster is in a given state.
package await

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/wire/consulapi"
	"github.com/consul-join/consul-join/join/internal/wording"
	"github.com/consul-join/consul-join/join/report"
)

const (
	waitPollMin = 50 * time.Millisecond
	waitPollMax = 500 * time.Millisecond
)

const needNodeRead = `use the agent's recovery token, or one with node_prefix "" { policy = "read" }`

// Agent is what the conditions need of the local agent's API.
type Agent interface {
	cluster.Agent
	// Progress says how far a server has come with its log, and gives the Raft configuration that it had then.
	Progress(ctx context.Context) (cluster.Progress, []cluster.RaftPeer, error)
	// ServerHealth is autopilot's assessment of each Raft peer. It needs operator:read.
	ServerHealth(ctx context.Context) ([]consulapi.ServerHealth, error)
}

// Network is how the servers are reached on their RPC ports. [observe.Host] is the real one.
type Network interface {
	DialServer(ctx context.Context, query cluster.ServerQuery) (observe.ServerConn, error)
	ReachServer(ctx context.Context, server cluster.Member) error
	LocalIPs() []netip.Addr
}

// Config says whom a wait asks.
type Config struct {
	Agent   Agent
	Network Network
	// RPC is how the agent calls the servers. They are asked in the same way.
	RPC agent.RPC
	// OnPoll, if set, is called with the report of each poll.
	OnPoll func(report.Report)
}

// Condition is join.Condition, which explains its fields.
type Condition struct {
	Pool                         report.Pool
	Members, Servers, Voters     int
	Nodes, Datacenters, Without  []string
	Leader, CaughtUp, SafeToStop bool
	// Whole goes with SafeToStop. It asks that every voter be level with the
	// leader, and that there be at least bootstrap_expect and Voters of them.
	Whole bool
}

func (c Condition) asksServers() bool { return c.Voters > 0 || c.CaughtUp || c.SafeToStop }

// waiter is a condition, and what lasts from one poll of it to the next.
type waiter struct {
	Config
	Condition
	agentConn agentConn
	// answerTimeout is how long a server has to answer.
	answerTimeout time.Duration
	// whyNoRPC says why the servers take no call from this process. They log each try, so there is no second.
	whyNoRPC          string
	denials           observe.Denials
	waitingCannotHelp bool
}

// denied ends the wait, unless the token starts to work soon.
func (w *waiter) denied(denial *report.Error) *report.Error {
	w.waitingCannotHelp = w.denials.Add() < 0
	return denial
}

func (c Condition) needsMembers() bool {
	return c.Members > 0 || c.Servers > 0 || len(c.Nodes) > 0 || len(c.Datacenters) > 0
}

// Wait blocks until a condition holds or ctx ends, and never joins. The report's Joined says whether it held.
func Wait(ctx context.Context, config Config, condition Condition) report.Report {
	began := time.Now()
	pause := waitPollMin
	var last report.Report
	w := &waiter{Config: config, Condition: condition, agentConn: agentConn{agent: config.Agent}}
	w.answerTimeout = observe.Limit
	if deadline, has := ctx.Deadline(); has {
		// A silent server must leave time to count the others.
		w.answerTimeout = min(w.answerTimeout, time.Until(deadline)/2)
	}
	for polls := 1; ; polls++ {
		result := w.poll(ctx)
		if polls == 1 || result.Joined || !cluster.Expired(ctx) {
			last = result
			last.Pool, last.Rounds = condition.Pool, polls
		}
		last.ElapsedSeconds = cluster.SecondsSince(began)
		if w.OnPoll != nil {
			w.OnPoll(last)
		}
		if report.KindOf(result.Reason) != report.Denied {
			w.denials = observe.Denials{}
		}
		failedForGood := w.waitingCannotHelp || report.RefusedForGood(last.Reason) || last.Reason == report.CodeUsage
		if last.Joined || failedForGood || !cluster.Sleep(ctx, pause) {
			last.ElapsedSeconds = cluster.SecondsSince(began)
			return last
		}
		pause = min(pause*3/2, waitPollMax)
	}
}

func (w *waiter) poll(ctx context.Context) report.Report {
	c, agent, readSelf := w.Condition, w.Agent, w.Agent.Self
	if c.asksServers() {
		readSelf = agent.SelfOrPartial // without a leader, the whole account can be held back
	}
	// A denial still shows that the API is up, and the leader needs no token.
	self, denial := observe.ReadSelf(ctx, readSelf)
	switch {
	case denial != nil && denial.Reason != report.CodeAccessDenied:
		return denial.Report()
	case self != nil && !self.Alive():
		return wording.AgentLeft(self).Report()
	case self != nil && c.Pool == cluster.WAN && !self.WAN.Advertise.IsValid():
		return wording.WANUnavailable(self).Report()
	}

	var parts conditionParts
	result := &report.Error{Reason: report.CodeConditionUnmet}
	if c.needsMembers() {
		members, err := observe.ReadMembers(ctx, agent, c.Pool)
		if err != nil {
			return err.Report()
		}
		c.checkMembers(members, &parts)
		if len(parts.missing) > 0 && filtered(members, self, c.Pool) {
			result = report.Fail(report.CodeMembersFiltered, ", as far as the token shows: ACLs hide some members").
				WithHint(needNodeRead)
		}
	}
	var raft cluster.Raft
	if c.Leader || len(c.Without) > 0 {
		raft, _ = observe.ReadRaft(ctx, agent) // no answer is no leader
	}
	if c.Leader {
		parts.add(raft.Leader.IsValid(), "a leader")
		if !raft.Leader.IsValid() && len(parts.missing) == 1 {
			parts.hint = "run consul-join doctor on this node, which says why it has no leader"
		}
	}
	if len(c.Without) > 0 {
		if err := w.checkWithout(ctx, self, denial, raft, &parts); err != nil {
			return err.Report()
		}
	}
	if c.asksServers() {
		if err := w.checkServers(ctx, self, denial, &raft, &parts); err != nil {
			return err.Report()
		}
	}

	switch {
	case len(parts.missing) > 0:
		result.Message = "waiting for " + strings.Join(parts.missing, ", ") + result.Message
		result.Hint = cmp.Or(result.Hint, parts.hint)
	case len(parts.met) > 0:
		result = report.Fail(report.CodeConditionMet, "the pool has %s", strings.Join(parts.met, ", and "))
	default:
		result = report.Fail(report.CodeConditionMet, "the agent answers")
	}
	outcome := result.Report()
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
		alive := slices.ContainsFunc(members, func(m cluster.Member) bool {
			return m.Alive() && strings.EqualFold(m.Datacenter, datacenter)
		})
		parts.add(alive, "datacenter "+datacenter)
		if !alive {
			parts.hint = "start the servers of " + datacenter + " if they are down. If they run, federate with " +
				"them: run consul-join ensure with the WAN option, and their addresses as its targets"
		}
	}
}
