package checks

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/targets"
	"github.com/consul-join/consul-join/join/report"
)

// NoServerNamed is the obstacle of an auto_encrypt client without a retry_join.
func NoServerNamed() report.Finding {
	return report.Finding{
		Message: "no server is named in retry_join, and with auto_encrypt the agent opens its API only once one has " +
			"given it a certificate",
		Fix: "set retry_join in its files; or start it with consul-join run TARGET, " +
			"or after preflight --write FILE TARGET",
	}
}

// Obstacles makes warnings of what would stop an agent's start. There is no check where there are none.
func Obstacles(agent string, obstacles []report.Finding) Result {
	findings := make([]report.Finding, len(obstacles))
	for i, o := range obstacles {
		findings[i] = NewFinding(report.CodeCannotStart, agent, "the agent's next start will fail: "+o.Message, o.Fix)
	}
	return Failed("next start", findings...)
}

// ByReason gives one problem for each reason, which lists their subjects and has the first one's detail.
func ByReason(problems []targets.Problem) (summaries []targets.Problem) {
	slices.SortFunc(problems, func(a, b targets.Problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Subject, b.Subject))
	})
	sameReason := func(a, b targets.Problem) bool { return a.Reason == b.Reason }
	for _, first := range slices.CompactFunc(slices.Clone(problems), sameReason) {
		group := cluster.Where(problems, func(p targets.Problem) bool { return sameReason(p, first) })
		first.Subject = Listed(group, func(p targets.Problem) string { return p.Subject })
		summaries = append(summaries, first)
	}
	return summaries
}

// ServerNames names the alive servers among the members.
func ServerNames(members []cluster.Member) string {
	return cmp.Or(Listed(cluster.AliveServers(members), nameOf), "no server")
}

// provedSplitFix destroys data, so it is only for a split that is proved.
const provedSplitFix = "keep the side whose data you need, after a snapshot of each; stop the other's servers, " +
	"empty their data directories, and join them to it. Joining them as they are can corrupt both"

// SeveralClusters is the finding for targets that lead to pools which are not one cluster.
func SeveralClusters(datacenter string, kinship judge.Kinship, sides ...*probe.Pool) report.Finding {
	words := make([]string, len(sides))
	for i, p := range sides {
		words[i] = fmt.Sprintf("[%s (%s)]", ServerNames(p.Members), cluster.Count(p.Alive(), "member", "members"))
	}
	found := strings.Join(words, " and ") + ", at " + Listed(sides, func(p *probe.Pool) string { return p.ReadAt[0].String() })
	message := fmt.Sprintf("the targets lead to %d separate clusters named %s: %s", len(sides), datacenter, found)
	if kinship == judge.Proved {
		return NewFinding(report.CodeSplitBrain, datacenter, message,
			"if they are meant to be apart, correct the targets; if not, "+provedSplitFix)
	}
	return NewFinding(report.CodeSplitBrain, datacenter, message,
		"correct the targets, and don't join them. Keep the data of each: only two leaders would prove that "+
			"one side is not servers which the other has removed")
}

// SeveralRafts is the finding for one pool that is proved to hold several Raft clusters.
func SeveralRafts(members []cluster.Member, rafts []cluster.Raft) report.Finding {
	peerName := func(peer netip.AddrPort) string {
		if server := cluster.ServerAt(members, peer); server != nil {
			return atRPCPort(*server)
		}
		return peer.String()
	}
	words := make([]string, len(rafts))
	for i, raft := range rafts {
		words[i] = Listed(raft.Peers, peerName)
		if len(raft.Peers) > 1 && raft.Leader.IsValid() {
			words[i] += ", led by " + peerName(raft.Leader)
		}
	}
	slices.Sort(words)
	message := fmt.Sprintf("one pool holds %d Raft clusters, each with its own data: [%s]",
		len(rafts), strings.Join(words, "] and ["))
	fix := provedSplitFix
	selfElected := cluster.Where(cluster.AliveServers(members), func(m cluster.Member) bool { return m.Bootstrap })
	if len(selfElected) > 0 {
		message += "; bootstrap (or bootstrap_expect = 1) lets a server elect itself, and is set on " +
			Listed(selfElected, nameOf)
		fix = "take bootstrap off all servers but one; " + fix
	}
	return NewError(report.CodeSplitBrain, members[0].Datacenter, message, fix)
}
