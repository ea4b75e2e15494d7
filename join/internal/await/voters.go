package await

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
)

const (
	hintOthers = "leave this server running; start or repair the other servers that are named " +
		"(run consul-join doctor on each to see how)"
	hintTooFew = "a cluster needs three voters to keep its quorum while one is down: first bring it up to three, " +
		"or accept an outage"
	hintNoCommit = "leave this server running, and check the leader's disk; " +
		"if that is stuck, stop the leader's agent, so that the others elect a new one"
	hintNotWhole = "start or repair the missing servers (run consul-join doctor on each to see how). " +
		"Or, with five or more servers, restart this one as soon as the rest can keep a quorum: " +
		"consul-join wait --safe-to-stop -- systemctl restart consul"

	staleConfigWords = "this agent lacks some of the leader's log, so it can't tell who votes"
)

// voterCount is the servers' answers, set against the leader's Raft peers.
type voterCount struct {
	leaderless  bool
	whyNoCommit string
	expect      int // the highest bootstrap_expect of an alive server
	// staleConfig is set where the agent lacks some of the leader's log, and so may be wrong about who votes.
	staleConfig bool
	// voters includes, under staleConfig, every peer that may be one.
	voters  int
	servers []countedServer
}

// countedServer is the result for one server. It counts if it votes and is level.
type countedServer struct {
	name            string
	isAgent         bool
	isPeer          bool
	level           bool   // it answers, hears from the leader and has all of its log
	whyNotCounted   string // empty for one that counts
	onlyLacksLeader bool   // it answers, and nothing more is known, since there is no leader
}

// countVoters takes the suffrage from peers.
func countVoters(r *replication, peers []cluster.RaftPeer) voterCount {
	c := voterCount{leaderless: r.leader == nil, whyNoCommit: r.whyNoCommit}
	for _, s := range r.servers {
		if s.Alive() {
			c.expect = max(c.expect, s.Expect)
		}
	}
	var leadersPeers []netip.AddrPort
	if r.leader != nil {
		leadersPeers = r.leader.progress.Peers
		agent := r.find(func(s *server) bool { return s.isAgent })
		agentIsBehind := agent != nil && agent.progress.Log.Compare(r.leader.progress.Log) < 0
		c.staleConfig = agentIsBehind || !sameAddresses(peers, leadersPeers)
	}

	notPeers := slices.Clone(r.servers)
	for _, addr := range leadersPeers {
		s := holderOf(addr, notPeers)
		notPeers = slices.DeleteFunc(notPeers, func(other *server) bool { return other == s })
		c.addPeer(s, addr, peers)
	}
	for _, s := range notPeers {
		why := "is not a Raft peer"
		if c.leaderless {
			why = cmp.Or(s.fault, "has no leader that answers")
		} else if !s.Alive() {
			why = cmp.Or(s.fault, why)
		}
		c.servers = append(c.servers, countedServer{
			name: s.Name, isAgent: s.isAgent, whyNotCounted: why, onlyLacksLeader: c.leaderless && s.fault == "",
		})
	}
	slices.SortFunc(c.servers, func(a, b countedServer) int { return cmp.Compare(a.name, b.name) })
	return c
}

// holderOf finds the server that has a Raft address: in the agent's configuration, or else in gossip.
func holderOf(addr netip.AddrPort, servers []*server) *server {
	i := slices.IndexFunc(servers, func(s *server) bool { return s.raftAddr == addr })
	if i < 0 {
		i = slices.IndexFunc(servers, func(s *server) bool { return s.Alive() && cluster.RPCAddr(&s.Member) == addr })
	}
	if i < 0 {
		return &server{Member: cluster.Member{Name: addr.String()}, fault: "is not known to this agent"}
	}
	return servers[i]
}

// addPeer adds the server that the leader has as a peer at addr.
func (c *voterCount) addPeer(s *server, addr netip.AddrPort, peers []cluster.RaftPeer) {
	seat := slices.IndexFunc(peers, func(p cluster.RaftPeer) bool { return p.Voter && p.Addr == addr })
	if seat >= 0 || c.staleConfig {
		c.voters++
	}
	votes := seat >= 0 && peers[seat].ID == s.ID
	counted := countedServer{name: s.Name, isAgent: s.isAgent, isPeer: true, level: s.fault == "", whyNotCounted: s.fault}
	switch {
	case votes || !counted.level:
	case s.ReadReplica:
		counted.whyNotCounted = "is a read replica"
	case c.staleConfig:
		counted.whyNotCounted = "is not known to vote"
	default:
		counted.whyNotCounted = "does not vote yet"
	}
	c.servers = append(c.servers, counted)
}

func sameAddresses(peers []cluster.RaftPeer, addrs []netip.AddrPort) bool {
	return len(peers) == len(addrs) &&
		!slices.ContainsFunc(peers, func(p cluster.RaftPeer) bool { return !slices.Contains(addrs, p.Addr) })
}

func anyServer(countedServer) bool     { return true }
func theAgent(s countedServer) bool    { return s.isAgent }
func otherServer(s countedServer) bool { return !s.isAgent }

// count gives the number of the chosen servers that count, and why each of the rest does not.
func (c *voterCount) count(chosen func(countedServer) bool) (counted int, faults []string) {
	for _, s := range cluster.Where(c.servers, chosen) {
		if s.whyNotCounted == "" {
			counted++
		} else {
			faults = append(faults, s.name+" "+s.whyNotCounted)
		}
	}
	return counted, faults
}

// explained puts the reasons for a part of a condition in brackets after it.
func explained(what string, reasons ...string) string {
	return what + " (" + strings.Join(reasons, "; ") + ")"
}

func (c *voterCount) checkVoters(want int, parts *conditionParts) {
	have, faults := c.count(anyServer)
	wanted := cluster.Count(want, "voter", "voters")
	switch {
	case c.leaderless:
		parts.add(false, explained(wanted, "there is no leader to say who votes"))
	case c.staleConfig:
		parts.add(false, explained(wanted, staleConfigWords))
	case have < want:
		parts.add(false, explained("more voters", slices.Insert(faults, 0, fmt.Sprintf("%d of %d voters", have, want))...))
	default:
		parts.addCount(have, want, "voters")
	}
}

// checkWhole goes by bootstrap_expect too, since autopilot soon takes a stopped server out of the voters.
func (c *voterCount) checkWhole(atLeast int, parts *conditionParts) {
	have, faults := c.count(func(s countedServer) bool { return !s.onlyLacksLeader })
	want := max(c.voters, c.expect, atLeast)
	score := fmt.Sprintf("%d of %d voters have caught up with the leader", have, want)
	switch {
	case c.leaderless:
		score = "there is no leader"
	case c.staleConfig:
		score = staleConfigWords
	case have >= want:
		parts.addCount(have, want, "voters")
		return
	}
	parts.add(false, explained("every server to be healthy", slices.Insert(faults, 0, score)...))
	parts.hint = hintNotWhole
}

// checkCaughtUp asks for no vote from a server that may never get one.
func (c *voterCount) checkCaughtUp(name string, mayNeverVote bool, parts *conditionParts) {
	have, faults := c.count(theAgent)
	isLevel := slices.ContainsFunc(c.servers, func(s countedServer) bool { return s.isAgent && s.level })
	switch {
	case c.staleConfig:
	case have == 1:
		parts.add(true, name+" as a voter that has caught up with the leader")
		return
	case isLevel && mayNeverVote:
		parts.add(true, name+" as a non-voter that has caught up with the leader")
		return
	}
	if len(faults) == 0 {
		faults = []string{staleConfigWords}
	}
	parts.add(false, explained(name+" to catch up", faults...))
	parts.hint = cmp.Or(parts.hint, "a new server needs some seconds to vote; if this lasts, run consul-join doctor")
}

func (c *voterCount) checkSafeToStop(name string, parts *conditionParts) {
	have, faults := c.count(otherServer)
	quorum := judge.Quorum(c.voters)
	safe := !c.leaderless && have >= quorum
	agentIsPeer := slices.ContainsFunc(c.servers, func(s countedServer) bool { return s.isAgent && s.isPeer })
	if c.staleConfig {
		// A server that lags is the one that most needs a restart. The changes that it has missed were
		// agreed without it, so those who agreed them still make a quorum, if all of them are level.
		anotherLags := slices.ContainsFunc(c.servers, func(s countedServer) bool {
			return !s.isAgent && s.isPeer && !s.level
		})
		safe = !anotherLags && (safe || !agentIsPeer)
	}

	what := "a quorum without " + name
	score := fmt.Sprintf("a quorum takes %d of %s, and %s", quorum, cluster.Count(c.voters, "voter", "voters"),
		cluster.Count(have, "other is healthy", "others are healthy"))
	hint := hintOthers
	switch {
	case c.whyNoCommit != "":
		score, hint = c.whyNoCommit, hintNoCommit
	case safe && c.staleConfig:
		parts.add(true, explained(what, "every other Raft peer has caught up with the leader"))
		return
	case safe:
		parts.add(true, explained(what, score))
		return
	case c.leaderless:
		score = "there is no leader"
	case c.staleConfig:
		score = staleConfigWords
	case agentIsPeer && judge.FailureTolerance(c.voters, c.voters) == 0:
		hint = hintTooFew
	}
	parts.add(false, explained(what, slices.Insert(faults, 0, score)...))
	parts.hint = hint
}
