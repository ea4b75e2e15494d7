package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/consulapi"
	"github.com/consul-join/consul-join/join/internal/diagnose"
)

// assess adds to a round's report whether the agent is ready, and the findings
// that the round shows. It comes after the verdict, so it never holds up a join.
func (r *round) assess(ctx context.Context, report Report) Report {
	if !report.Joined {
		report.Findings = []Finding{Finding(diagnose.Failure((*cluster.Error)(&Error{report.Reason, report.Message, report.Hint}), report.subject()))}
		return report
	}

	raft, err := r.facts.Raft, r.facts.RaftErr
	if r.config.Pool == WAN {
		raft, err = readRaft(ctx, r.config.Agent)
	}
	pool := diagnose.Pool{Agent: report.subject(), Partial: true}
	if err == nil {
		pool.Status = &raft
		// The status API is one server's memory of a leader, which may be gone or out of reach.
		if api := apiOf(r.config.Agent); r.config.Ready && raft.Leader.IsValid() && api != nil {
			briefly, cancel := context.WithTimeout(ctx, probeLimit)
			defer cancel()
			err = api.ReachLeader(briefly)
		}
	}
	report.Ready, pool.StatusError = err == nil && raft.Leader.IsValid(), statusError(clarified(ctx, r.config.Agent, err))
	r.addServers(ctx, &pool, report.Ready)

	result := diagnose.Cluster(&pool)
	report.Findings = exportedFindings(result.GravestFirst())
	if r.config.Ready && !report.Ready {
		report.Reason, report.Hint = ReasonNotReady, cluster.UsualHint(ReasonNotReady)
		why := "no leader answers through it"
		if result.Broken() {
			why, report.Hint = report.Findings[0].Message, report.Findings[0].Fix
		}
		report.Message = fmt.Sprintf("%s is joined, but %s", report.subject(), why)
	}
	return report
}

// addServers gives a pool what the round knows of the servers. Only without a
// leader does it make a request, for the members that are no longer alive.
func (r *round) addServers(ctx context.Context, pool *diagnose.Pool, ready bool) {
	self := r.facts.Self
	switch {
	case self == nil:
		return
	case !ready:
		pool.Members, _ = readMemberList(ctx, r.config.Agent, LAN) // without a list, the pool is partial
		pool.Partial, pool.EventClock = len(pool.Members) < max(self.LAN.Members, 1), self.LAN.EventClock
	case r.facts.Members != nil && r.config.Pool == LAN:
		pool.Members = []Member{self.Member}
		for _, server := range r.facts.Members.Servers {
			pool.Members = append(pool.Members, *server)
		}
	}
	for _, server := range aliveServers(pool.Members) {
		if answer, asked := r.facts.Asked[cluster.RPCAddr(&server)]; asked && answer.Failure == nil {
			pool.Answers = append(pool.Answers, cluster.ServerAnswer{Server: server, Outcome: cluster.RPCAnswered, Raft: answer.Raft})
		}
	}
}

func (r *Report) subject() string {
	if r.Agent == nil {
		return "the agent"
	}
	return r.Agent.Name
}

// clarified asks again where a call only waited for another's connection, and so was not told why that failed.
func clarified(ctx context.Context, agent Agent, err error) error {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	api := apiOf(agent)
	for tries := 0; tries < 3 && api != nil && err != nil && consulapi.WaitedForAnother(err); tries++ {
		err = cmp.Or(api.ReachLeader(ctx), err)
	}
	return err
}

// statusError says why a call through the agent to the servers failed, in the agent's words where it has any.
func statusError(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, ErrNoServers):
		return diagnose.NoKnownServers
	case errors.Is(err, context.DeadlineExceeded), consulapi.TimedOut(err):
		return diagnose.NoAnswerInTime
	}
	return consulapi.AgentsWords(err)
}

// apiOf gives the adapter behind a [*Client], or behind an Agent that embeds one. It is nil for any other.
func apiOf(agent Agent) *consulapi.Client {
	if client, ok := agent.(interface{ adapter() *consulapi.Client }); ok {
		return client.adapter()
	}
	return nil
}

func (c *Client) adapter() *consulapi.Client { return c.api }
