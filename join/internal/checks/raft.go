package checks

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// The codes of this check.
var (
	CodeQuorumLost = report.Define(report.CodeInfo{
		Code: "quorum_lost", Severity: report.SeverityError,
		HiddenBy: []report.Code{report.CodeWrongGossipKey, report.CodeJoinNeeded, CodeNotMet},
		Causes:   "Half of the voters or more are gone. New servers can't take their place without a leader.",
		Fix:      "Start the missing servers with their data. If they are gone for good, recover with `raft/peers.json`.",
		Steps: []report.Step{{
			Text: "Make sure that the missing servers are off, and will never start with their old data. " +
				"Recovery loses the writes that no surviving server has, even acknowledged ones.",
		}, {
			Text: "On a surviving server, make the file, naming each missing server. " +
				"If this fails, stop here: doctor says why.",
			Verbatim: "consul-join doctor --gone NODE --json | jq -e '.findings[].peers_json // empty' >peers.json",
		}, {
			Text: "Stop every server, and make a copy of each survivor's data directory.",
		}, {
			Text:     "Put that file on each server that it lists:",
			Verbatim: "install -m 644 peers.json DATA_DIR/raft/peers.json",
		}, {
			Text:     "Start those servers. On each, check that it has joined the others and caught up:",
			Verbatim: "consul-join ensure TARGET && consul-join wait --caught-up",
		}, {
			Text: "Add new servers, with empty data directories, to replace the lost ones.",
		}},
	})
	CodeNoLeader = report.Define(report.CodeInfo{
		Code: "no_leader", Severity: report.SeverityError, Passes: report.Election,
		HiddenBy: []report.Code{CodeAdvertiseUnreachable, CodePoolPartitioned, CodeNotMet},
		Causes: "There is no leader although enough servers are alive, or this server does not hear from " +
			"the leader.",
		Fix: "An election takes seconds. If it lasts, run `doctor` on each server.",
	})
	CodeNoRedundancy = report.Define(report.CodeInfo{
		Code: "no_redundancy", Severity: report.SeverityWarning, Passes: report.Restart,
		HiddenBy: []report.Code{report.CodeSplitBrain, CodePoolPartitioned, CodeServerNotInRaft, CodeStaleRaftAddress},
		Causes:   "`bootstrap_expect` is 3 or more, and the loss of one more voter would be an outage.",
		Fix:      "Bring the missing server back, or add a new one.",
	})
	CodeServerNotInRaft = report.Define(report.CodeInfo{
		Code: "server_not_in_raft", Severity: report.SeverityWarning, Passes: report.Restart,
		HiddenBy: []report.Code{CodeAdvertiseUnreachable, report.CodeNotListed, CodePoolPartitioned, CodeStaleRaftAddress},
		Causes:   "The leader has not made an alive server a Raft peer. It is an error on that server.",
		Fix:      "If it lasts, read the leader's log, and check that it reaches that server's RPC port.",
	})
	CodeStaleRaftAddress = report.Define(report.CodeInfo{
		Code: "stale_raft_address", Severity: report.SeverityError, Passes: report.Election,
		HiddenBy: []report.Code{CodePoolPartitioned},
		Causes: "Raft lists servers at their old addresses, and another server now has one of those addresses. " +
			"Leaders then keep stepping down.",
		Fix: "Give each server its old address, or one that no other has had.",
	})
)

const checkRaft = "raft"

// checkRaft says whether the servers are one Raft cluster with a leader, and a server to spare.
func (c *Cluster) checkRaft(rpc Result) Result {
	if len(c.raftViews()) == 0 {
		if len(rpc.Findings) > 0 {
			return Skipped(checkRaft, "no server answered")
		}
		return Skipped(checkRaft, "%s", c.whyNotAsked())
	}
	if rafts := judge.Rafts(c.View()); len(rafts) > 1 {
		return Failed(checkRaft, severalRafts(c.Members, rafts))
	}

	best := c.bestView()
	if !best.Leader.IsValid() {
		cause := c.whyNoLeader(best)
		if cause.Code == CodeNoLeader && rpc.Broken() {
			return Skipped(checkRaft, "there is no leader, and not every server answered")
		}
		return Failed(checkRaft, cause)
	}
	findings := slices.Concat(c.outsiders(best), c.swapped(best), c.noRedundancy(best))
	if len(findings) > 0 {
		return Failed(checkRaft, findings...)
	}
	led := fmt.Sprintf("the leader is "+
		"%s, with %s", c.peerName(best.Leader), cluster.Count(len(best.Peers), "peer", "peers"))
	if missing := slices.DeleteFunc(c.peers(best), peer.alive); len(missing) > 0 && !c.Partial {
		led += "; not alive: " + Listed(missing, peer.String)
	}
	if moved := c.moved(best); len(moved) > 0 {
		led += "; Raft has " + Listed(moved, peer.atOldAddress) + ", which does no harm because Raft goes by node ID"
	}
	if len(withOutcome(c.Answers, cluster.RPCUntried, cluster.RPCOpen)) > 0 {
		return Skipped(checkRaft, "one server says that %s; not every server could be asked: %s", led, c.whyNotAsked())
	}
	return Passed(checkRaft, "%s", led)
}

// outsiders finds the alive servers that a cluster with a leader does without.
func (c *Cluster) outsiders(best judge.RaftView) (findings []report.Finding) {
	peers := c.peers(best)
	agentHasNoLeader := c.Status != nil && (!c.Status.Leader.IsValid() || c.StatusFailure.Cause == cluster.CallHadNoLeader)
	for _, server := range c.servers() {
		var f report.Finding
		addr, leader := cluster.RPCAddr(&server), c.peerName(best.Leader)
		switch {
		case !isAmong(peers, server):
			f = NewFinding(CodeServerNotInRaft, server.Name,
				fmt.Sprintf("%s is an alive server, but not a Raft peer of the leader %s", atRPCPort(server), leader),
				fmt.Sprintf("the leader adds a new server within seconds. If this lasts, read the leader's log, "+
					"check that the leader can reach %s, and check that at most one server has bootstrap set", addr))
		case server.Name == c.Agent && agentHasNoLeader:
			f = NewFinding(CodeNoLeader, server.Name,
				fmt.Sprintf("%s is a Raft peer, but does not hear from the leader %s", atRPCPort(server), leader),
				fmt.Sprintf("open %d/tcp from the other servers to this one; the leader's log says why it fails to replicate",
					addr.Port()))
		default:
			continue
		}
		if server.Name == c.Agent {
			f.Severity = report.SeverityError
		}
		findings = append(findings, f)
	}
	return findings
}

func (c *Cluster) whyNoLeader(best judge.RaftView) report.Finding {
	var cause *report.Finding
	switch swapped := c.swapped(best); {
	case c.Partial:
	case len(swapped) > 0:
		cause = &swapped[0]
	case len(best.Peers) > 0:
		cause = c.quorumLost(best)
	case c.hasNoLog():
		cause = c.notBootstrapped()
	case c.EventClock == 1:
		cause = c.mayBeNew()
	}
	if cause != nil {
		return *cause
	}
	message := "there is no leader"
	fix := "an election takes up to 20 s. If it lasts longer, the usual causes are a full disk on a server, or a " +
		"closed RPC port between servers; run consul-join doctor on each server, which tests both"
	if alive, missing := c.voters(best); len(best.Peers) > 0 && !c.Partial {
		message += fmt.Sprintf(", although %d of %d Raft peers are alive", len(alive), len(alive)+len(missing))
		if len(missing) > 0 {
			message += "; missing: " + Listed(missing, peer.String)
		}
		if len(missing) > 0 && len(c.Config) == 0 {
			fix += ". If some of the alive servers are not voters yet, start the missing ones"
		}
	}
	return NewFinding(CodeNoLeader, c.datacenter(), message, fix)
}

func (c *Cluster) quorumLost(best judge.RaftView) *report.Finding {
	alive, missing := c.voters(best)
	voters := len(alive) + len(missing)
	if len(alive) >= judge.Quorum(voters) {
		return nil
	}
	slices.SortFunc(missing, func(a, b peer) int { return a.Addr.Compare(b.Addr) })
	message := fmt.Sprintf("only %d of %d Raft voters are alive, and a leader needs %d; missing: %s",
		len(alive), voters, judge.Quorum(voters), Listed(missing, peer.String))
	others := slices.DeleteFunc(c.servers(), func(m cluster.Member) bool { return isAmong(alive, m) })
	if len(others) > 0 {
		message += "; these servers run, but have no vote, as when they are new or have moved: " + Listed(others, atRPCPort)
	}
	return new(NewFinding(CodeQuorumLost, c.datacenter(), message,
		"start the missing servers with their data; new ones can't be added without a leader. If they have moved, or "+
			"are gone for good, run consul-join doctor, which gives the steps to recover"))
}

func (c *Cluster) noRedundancy(best judge.RaftView) []report.Finding {
	const fewestThatBearALoss = 3
	alive, missing := c.voters(best)
	voters, expect := len(alive)+len(missing), 0
	for _, server := range c.servers() {
		expect = max(expect, server.Expect)
	}
	if len(alive) > judge.Quorum(voters) || max(expect, voters) < fewestThatBearALoss {
		return nil
	}
	message := fmt.Sprintf("losing one more server would cause an outage: "+
		"%d of %d Raft voters are alive", len(alive), voters)
	if expect > voters {
		message += fmt.Sprintf(", but bootstrap_expect is %d", expect)
	}
	if len(missing) > 0 {
		message += "; missing: " + Listed(missing, peer.String)
	}
	return []report.Finding{NewFinding(CodeNoRedundancy, c.datacenter(), message,
		"bring the missing server back, or add a new one, and restart no other server until it is a voter. "+
			"If the cluster is meant to be smaller now, lower bootstrap_expect")}
}

func (c *Cluster) moved(v judge.RaftView) []peer {
	return slices.DeleteFunc(c.peers(v), func(peer peer) bool {
		return !peer.alive() || cluster.RPCAddr(peer.server) == peer.Addr
	})
}

// swapped finds old addresses that do harm: a leader whose peer has its own address talks to itself, and steps down.
func (c *Cluster) swapped(v judge.RaftView) []report.Finding {
	heir := func(addr netip.AddrPort) bool { return c.serverAt(addr) != nil && c.serverAt(addr).Alive() }
	taken := slices.DeleteFunc(c.moved(v), func(peer peer) bool { return !heir(peer.Addr) })
	if len(taken) == 0 {
		return nil
	}
	return []report.Finding{NewFinding(CodeStaleRaftAddress, c.datacenter(),
		"Raft has "+Listed(taken, func(peer peer) string {
			return peer.atOldAddress() + ", where " + c.serverAt(peer.Addr).Name + " is now"
		})+
			"; this mix-up makes leaders step down, and remove servers from Raft",
		"stop the servers that are named here, all at once; the cluster is down meanwhile, unless the rest "+
			"make a quorum. Give each its old address again, or one that no other server has had, and start "+
			"them. Leave their data alone")}
}

// splitSteps destroy data, so they are only for a split that is proved.
func splitSteps() []report.Step {
	return []report.Step{
		{Text: "On a server of each cluster, save a snapshot:", Verbatim: "consul snapshot save -stale backup.snap"},
		{Text: "Choose the cluster whose data you need."},
		{Text: "Stop the servers of the other cluster, and move their data directories aside."},
		{Text: "Start them again, and join them to the cluster that you kept."},
	}
}

const keepOneSide = "keep only one of the clusters, because joining them as they are can corrupt the data of both"

// severalRafts is the finding for one pool that is proved to hold several Raft clusters.
func severalRafts(members []cluster.Member, rafts []cluster.Raft) report.Finding {
	c := Cluster{Members: members}
	words := make([]string, len(rafts))
	for i, raft := range rafts {
		words[i] = Listed(raft.Peers, c.peerName)
		if len(raft.Peers) > 1 && raft.Leader.IsValid() {
			words[i] += ", led by " + c.peerName(raft.Leader)
		}
	}
	slices.Sort(words)
	f := NewError(report.CodeSplitBrain, c.datacenter(), fmt.Sprintf(
		"one gossip pool holds %d Raft clusters, "+
			"each with its own data: [%s]", len(rafts), strings.Join(words, "] and [")),
		keepOneSide)
	f.Steps = splitSteps()
	selfElected := cluster.Where(c.servers(), func(m cluster.Member) bool { return m.Bootstrap })
	if len(selfElected) > 0 {
		f.Message += "; bootstrap (or bootstrap_expect = 1) lets a server elect itself, and is set on " +
			Listed(selfElected, nameOf)
		f.Fix = "remove bootstrap from all servers but one. Then " + f.Fix
	}
	return f
}
