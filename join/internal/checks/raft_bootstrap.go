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
	f.Fix = "start the other servers, and join them to this pool. Change bootstrap_expect only once " +
		"every server is known to have no Raft log: run consul-join doctor on each of them"
	unheard := cluster.Where(c.Answers, func(a cluster.ServerAnswer) bool { return a.Outcome != cluster.RPCAnswered })
	if len(unheard) > 0 {
		names := Listed(unheard, func(a cluster.ServerAnswer) string { return a.Server.Name })
		f.Code = CodeNoLeader
		f.Message = fmt.Sprintf("there is no leader, and it is not known whether this is a new cluster: "+
			"%s may hold a Raft log, and could not be asked (%s)", names, unheard[0].Cause)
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
			"to add to a cluster that exists, join its servers; for a new one, set bootstrap_expect to the number of servers "+
				"on each, and restart them"))
	case len(expects) > 1:
		return new(NewFinding(CodeBootstrapConflict, c.datacenter(),
			"the servers' bootstrap_expect differ, so none will call the first election: "+
				Listed(voters, func(m cluster.Member) string { return fmt.Sprintf("%s has %d", m.Name, m.Expect) }),
			"set the same bootstrap_expect on every server, and restart those that change"))
	case len(voters) < expects[0]:
		return new(NewFinding(CodeAwaitingServers, c.datacenter(),
			fmt.Sprintf("%d of %d servers are here (%s), and bootstrap_expect holds back the first election until all are",
				len(voters), expects[0], Listed(voters, nameOf)),
			"start the other servers and join them to this pool, or lower bootstrap_expect if there are no more"))
	}
	return nil
}
