package checks

import (
	"fmt"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeAwaitingServers = report.Define(report.CodeInfo{
		Code: "awaiting_servers", Severity: report.SeverityError,
		HiddenBy: keptOut,
		Causes:   "A new cluster has fewer voters than `bootstrap_expect`.",
		Fix:      "Start and join the rest, or lower `bootstrap_expect`.",
	})
	CodeBootstrapConflict = report.Define(report.CodeInfo{
		Code: "bootstrap_conflict", Severity: report.SeverityError,
		HiddenBy: []report.Code{report.CodeJoinNeeded, report.CodeNameConflict},
		Causes:   "The servers' `bootstrap_expect` differ, or none is set to bootstrap.",
		Fix:      "Give every server the same `bootstrap_expect`.",
	})
)

// hasNoLog takes each server's own word. The event clock is no proof, since a graceful leave resets it.
func (c *Cluster) hasNoLog() bool {
	statusIsTheOnlyServers := len(c.servers()) == 1 && c.Status != nil
	return statusIsTheOnlyServers || judge.LogOf(c.View()).NothingToLose()
}

// mayBeNew is for a pool that shows no sign of an earlier leader, where not every server has said that it has no log.
// With fewer servers to wait for, the new ones would found a second cluster beside that log.
func (c *Cluster) mayBeNew() *report.Finding {
	f := c.notBootstrapped()
	if f == nil {
		return nil
	}
	f.Fix = "start the other servers, and join them to these. Don't change bootstrap_expect until you know that no " +
		"server has Raft data; consul-join doctor on each server tells you"
	unheard := cluster.Where(c.Answers, func(a cluster.ServerAnswer) bool { return a.Outcome != cluster.RPCAnswered })
	if len(unheard) > 0 {
		names := Listed(unheard, func(a cluster.ServerAnswer) string { return a.Server.Name })
		f.Code = CodeNoLeader
		f.Message = fmt.Sprintf("there is no leader, and it is not known whether this is a new cluster: "+
			"%s may have Raft data, and could not be asked (%s)", names, unheard[0].Cause)
	}
	return f
}

func (c *Cluster) notBootstrapped() *report.Finding {
	voters := slices.DeleteFunc(c.servers(), func(m cluster.Member) bool { return m.ReadReplica })
	var expects []int
	for _, server := range voters {
		if server.Bootstrap {
			return nil
		}
		if server.Expect > 0 && !slices.Contains(expects, server.Expect) {
			expects = append(expects, server.Expect)
		}
	}
	switch {
	case len(expects) == 0:
		return new(NewFinding(CodeBootstrapConflict, c.datacenter(),
			fmt.Sprintf("no server is set to bootstrap (%s), so none will call the first election", Listed(c.servers(), nameOf)),
			"if the cluster already exists, join these servers to it. If it is new, "+
				"set bootstrap_expect on each server to the number of servers, and restart them"))
	case len(expects) > 1:
		return new(NewFinding(CodeBootstrapConflict, c.datacenter(),
			"the servers' bootstrap_expect differ, so none will call the first election: "+
				Listed(voters, func(m cluster.Member) string { return fmt.Sprintf("%s has %d", m.Name, m.Expect) }),
			"set the same bootstrap_expect on every server, and restart those that change"))
	case len(voters) < expects[0]:
		return new(NewFinding(CodeAwaitingServers, c.datacenter(),
			fmt.Sprintf("only %d of %d servers have joined (%s), and bootstrap_expect delays the first election "+
				"until all have",
				len(voters), expects[0], Listed(voters, nameOf)),
			"start the other servers and join them to these, or lower bootstrap_expect if there are no more"))
	}
	return nil
}
