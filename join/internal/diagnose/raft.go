package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// view is one server's word on Raft.
type view struct {
	cluster.Raft
	server *cluster.Member // nil for the status API, which does not say who answered
}

func (v view) leads() bool { return v.server != nil && v.Leader == cluster.RPCAddr(v.server) }

// views puts the leaders' first, and then the followers'.
func (p *Pool) views() []view {
	var views []view
	for _, a := range with(p.Answers, cluster.RPCAnswered) {
		views = append(views, view{a.Raft, &a.Server})
	}
	if p.Status != nil {
		views = append(views, view{Raft: *p.Status})
	}
	for i := range views {
		if v := &views[i]; p.hasSteppedDown(v.Leader) {
			v.Leader = netip.AddrPort{}
		}
	}
	rank := func(v view) int {
		return slices.Index([]bool{v.leads(), v.Leader.IsValid(), len(v.Peers) > 0, true}, true)
	}
	slices.SortStableFunc(views, func(a, b view) int { return rank(a) - rank(b) })
	return views
}

// hasSteppedDown is for a leader that others still name, as a server without a vote does for good.
func (p *Pool) hasSteppedDown(leader netip.AddrPort) bool {
	for _, a := range with(p.Answers, cluster.RPCAnswered) {
		if cluster.RPCAddr(&a.Server) == leader {
			return a.Raft.Leader != leader
		}
	}
	server := p.serverAt(leader)
	return p.toldNoLeader() || p.StatusError != "" && server != nil && !server.Alive()
}

// toldNoLeader goes by Consul's words.
func (p *Pool) toldNoLeader() bool {
	return mentions(p.StatusError, "no cluster leader", "leadership lost", "not the leader", "leader not found")
}

func (p *Pool) leader() netip.AddrPort {
	if views := p.views(); len(views) > 0 {
		return views[0].Leader
	}
	return netip.AddrPort{}
}

func (p *Pool) raft(rpc Result) Result {
	views := p.views()
	if len(views) == 0 {
		if len(rpc.Findings) > 0 {
			return skipped(checkRaft, "no server answered")
		}
		return skipped(checkRaft, "%s", p.whyNotAsked())
	}
	if sides := judge.Rafts(p.View()); len(sides) > 1 {
		return failed(checkRaft, p.splitBrain(sides))
	}

	best := views[0]
	if !best.Leader.IsValid() {
		cause := p.whyNoLeader(best)
		if cause.Code == report.CodeNoLeader && rpc.Broken() {
			return skipped(checkRaft, "there is no leader, and not every server answered")
		}
		return failed(checkRaft, cause)
	}
	if findings := slices.Concat(p.outsiders(best), p.swapped(best), p.noRedundancy(best)); len(findings) > 0 {
		return failed(checkRaft, findings...)
	}
	led := fmt.Sprintf("%s leads %s", p.peerName(best.Leader), cluster.Count(len(best.Peers), "peer", "peers"))
	if missing := slices.DeleteFunc(p.peers(best), peer.alive); len(missing) > 0 && !p.Partial {
		led += "; not alive: " + listed(missing, peer.String)
	}
	if moved := p.moved(best); len(moved) > 0 {
		led += "; Raft has " + listed(moved, peer.atOldAddress) + ", which does no harm while it goes by node IDs"
	}
	if len(with(p.Answers, cluster.RPCUntried, cluster.RPCOpen)) > 0 {
		return skipped(checkRaft, "one server says that %s; not each was asked: %s", led, p.whyNotAsked())
	}
	return passed(checkRaft, "%s", led)
}

// outsiders finds the alive servers that a cluster with a leader does without.
func (p *Pool) outsiders(best view) (findings []report.Finding) {
	peers := p.peers(best)
	for _, server := range p.servers() {
		var f report.Finding
		switch addr := cluster.RPCAddr(&server); {
		case !slices.ContainsFunc(peers, func(peer peer) bool { return peer.is(&server) }):
			f = newFinding(report.CodeServerNotInRaft, server.Name,
				fmt.Sprintf("%s is an alive server, but not a Raft peer of the leader %s", atRPCPort(server), p.peerName(best.Leader)),
				fmt.Sprintf("a new server is added within seconds; if this lasts, read the leader's log, and check that it can reach %s, and that only one server has bootstrap set", addr))
		case server.Name == p.Agent && p.Status != nil && (!p.Status.Leader.IsValid() || p.toldNoLeader()):
			f = newFinding(report.CodeNoLeader, server.Name,
				fmt.Sprintf("%s is a Raft peer, but does not hear from the leader %s", atRPCPort(server), p.peerName(best.Leader)),
				fmt.Sprintf("open %d/tcp from the other servers to this one; the leader's log says why it fails to replicate", addr.Port()))
		default:
			continue
		}
		if server.Name == p.Agent {
			f.Severity = report.SeverityError
		}
		findings = append(findings, f)
	}
	return findings
}

func (p *Pool) whyNoLeader(best view) report.Finding {
	var cause *report.Finding
	switch swapped := p.swapped(best); {
	case p.Partial:
	case len(swapped) > 0:
		cause = &swapped[0]
	case len(best.Peers) > 0:
		cause = p.quorumLost(best)
	case p.hasNoLog():
		cause = p.notBootstrapped()
	case p.EventClock == 1:
		cause = p.mayBeNew()
	}
	if cause != nil {
		return *cause
	}
	message := "there is no leader"
	fix := "an election takes some seconds; if this lasts, check on each server that it reaches the others' RPC port"
	if alive, missing := p.voters(best); len(best.Peers) > 0 && !p.Partial {
		message += fmt.Sprintf(", although %d of %d Raft peers are alive", len(alive), len(alive)+len(missing))
		if len(missing) > 0 {
			message += "; missing: " + listed(missing, peer.String)
		}
		if len(missing) > 0 && len(p.Config) == 0 {
			fix += ". Or some of the alive have no vote yet: then start the missing ones"
		}
	}
	return newFinding(report.CodeNoLeader, p.datacenter(), message, fix)
}

func (p *Pool) quorumLost(best view) *report.Finding {
	alive, missing := p.voters(best)
	voters := len(alive) + len(missing)
	if len(alive) >= quorum(voters) {
		return nil
	}
	message := fmt.Sprintf("only %d of %d Raft voters are alive, and a leader needs %d; missing: %s",
		len(alive), voters, quorum(voters), listed(missing, peer.String))
	if others := slices.DeleteFunc(p.servers(), func(m cluster.Member) bool {
		return slices.ContainsFunc(alive, func(peer peer) bool { return peer.is(&m) })
	}); len(others) > 0 {
		message += "; alive, but without a vote under its node ID or address: " + listed(others, atRPCPort)
	}
	return new(newFinding(report.CodeQuorumLost, p.datacenter(), message,
		"start the missing servers with their data; new ones can't be added without a leader. "+
			"If they are gone for good, recover with raft/peers.json, which can lose or revive writes: copy the data directories first"))
}

// hasNoLog takes each server's own word. The event clock is no proof, since a graceful leave resets it.
func (p *Pool) hasNoLog() bool {
	v := p.View()
	if servers := p.servers(); len(servers) == 1 && p.Status != nil { // no other server can have answered
		v.Answers = []cluster.ServerAnswer{{Server: servers[0], Outcome: cluster.RPCAnswered, Raft: *p.Status}}
	}
	return judge.LogOf(v).NothingToLose()
}

// mayBeNew is for a pool that shows no sign of an earlier leader, where not every server has said that it has no log.
// With fewer servers to wait for, the new ones would found a second cluster beside that log.
func (p *Pool) mayBeNew() *report.Finding {
	const keepTheSetting = "start the other servers, and join them to this pool. Change bootstrap_expect only once " +
		"every server is known to have no Raft log: run consul-join doctor on each of them"
	f := p.notBootstrapped()
	if f == nil {
		return nil
	}
	if unasked := with(p.Answers, cluster.RPCUntried, cluster.RPCOpen, cluster.RPCUnreachable, cluster.RPCFailedTLS); len(unasked) > 0 {
		names := listed(unasked, func(a cluster.ServerAnswer) string { return a.Server.Name })
		f.Code = report.CodeNoLeader
		f.Message = fmt.Sprintf("there is no leader, and it is not known whether this is a new cluster: "+
			"%s may hold a Raft log, and could not be asked (%s)", names, unasked[0].Cause)
	}
	f.Fix = keepTheSetting
	return f
}

func (p *Pool) notBootstrapped() *report.Finding {
	voters := slices.DeleteFunc(p.servers(), func(m cluster.Member) bool { return m.ReadReplica })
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
		return new(newFinding(report.CodeBootstrapConflict, p.datacenter(),
			fmt.Sprintf("no server is set to bootstrap (%s), so none will call the first election", listed(p.servers(), nameOf)),
			"to add to a cluster that exists, join its servers; for a new one, set bootstrap_expect to the number of servers on each, and restart them"))
	case len(expects) > 1:
		return new(newFinding(report.CodeBootstrapConflict, p.datacenter(),
			"the servers' bootstrap_expect differ, so none will call the first election: "+
				listed(voters, func(m cluster.Member) string { return fmt.Sprintf("%s has %d", m.Name, m.Expect) }),
			"set the same bootstrap_expect on every server, and restart those that change"))
	case len(voters) < expects[0]:
		return new(newFinding(report.CodeAwaitingServers, p.datacenter(),
			fmt.Sprintf("%d of %d servers are here (%s), and bootstrap_expect holds back the first election until all are", len(voters), expects[0], listed(voters, nameOf)),
			"start the other servers and join them to this pool, or lower bootstrap_expect if there are no more"))
	}
	return nil
}
