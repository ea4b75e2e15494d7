package checks

import (
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeNoServers = report.Define(report.CodeInfo{
		Code: "no_servers", Severity: report.SeverityError,
		HiddenBy: slices.Concat(keptOut, silences),
		Causes:   "The pool has no alive server: they failed or were replaced, or the agent has joined only clients.",
		Fix:      "Start the servers, or run `ensure` with the new ones.",
	})
)

// keptOut are the causes that leave an agent alone.
var keptOut = []report.Code{
	report.CodeSplitBrain, CodeAdvertiseUnreachable, CodeNotMet, report.CodeJoinNeeded, report.CodeWrongPool,
	report.CodeWrongDatacenter, report.CodeWrongGossipKey, report.CodeNotGossipPort, report.CodeNameConflict,
	report.CodeNodeIDConflict, report.CodeWouldMerge, report.CodeServersPaused, report.CodeUnconfirmed,
	report.CodeWANUnavailable,
}

const checkServers = "servers"

// checkServers says whether the pool has an alive server.
func (c *Cluster) checkServers() Result {
	servers := c.servers()
	switch {
	case len(servers) > 0:
		return Passed(checkServers, "%d alive: %s", len(servers), Listed(servers, nameOf))
	case c.Partial && c.StatusFailure.Cause != cluster.CallHadNoServers:
		return Skipped(checkServers, "%s", needMembers)
	}
	return Failed(checkServers, c.noServers())
}

func (c *Cluster) noServers() report.Finding {
	alive := c.where((*cluster.Member).Alive)
	message := "no server is alive, only clients (" + cluster.Count(len(alive), "alive member", "alive members") + ")"
	if c.Partial {
		message = "no server is alive, as far as the agent knows"
	} else if len(alive) == 1 {
		message = "no server is alive, and " + alive[0].Name + " is alone"
	}
	fix := "start the servers if they are down. If they run, give their addresses as targets to consul-join " +
		"ensure or watch"
	if gone := c.where((*cluster.Member).IsServer); len(gone) > 0 {
		message += ": " + Listed(gone, func(m cluster.Member) string { return atGossipPort(m) + " has " + m.Status.String() })
		fix = "start the servers if they are down. If they run, open the gossip port to them. If they were " +
			"replaced, give the new ones' addresses as targets to consul-join ensure or watch"
	}
	return NewFinding(CodeNoServers, c.datacenter(), message, fix)
}
