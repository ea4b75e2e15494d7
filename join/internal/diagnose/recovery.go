package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// LogReading is what came of asking one server for the end of its log.
type LogReading struct {
	Server cluster.Member
	cluster.Progress
	// Problem is empty if it answered.
	Problem string
	// Refused is set where its host said that nothing listens.
	Refused bool
}

func (r LogReading) holdsLog() bool { return len(r.Peers) > 0 }

func (r LogReading) hasIDs() bool { return len(r.PeerIDs) > 0 }

func (r LogReading) name() string { return r.Server.Name }

// view is the server by itself, so that being in one pool counts for nothing.
func (r LogReading) view() cluster.View {
	answer := cluster.ServerAnswer{Server: r.Server, Outcome: cluster.RPCAnswered, Raft: r.Raft}
	return cluster.View{Members: []cluster.Member{r.Server}, Partial: true, Answers: []cluster.ServerAnswer{answer}}
}

// Recovery is what is known of a datacenter that has lost its quorum.
type Recovery struct {
	// Pools counts the pools in which it has alive servers.
	Pools int
	// Alive are the servers that gossip has as alive, and Missing the other addresses at which one may be.
	Alive, Missing []LogReading
}

// Unaccounted lists the Raft peers and the failed servers that are not among the alive ones. own is
// the agent's Raft configuration, if it has one: its node IDs show who has only moved.
func (r *Recovery) Unaccounted(servers []cluster.Member, own []cluster.RaftPeer) []cluster.Member {
	seen := map[netip.AddrPort]bool{}
	for _, alive := range r.Alive {
		seen[cluster.RPCAddr(&alive.Server)] = true
		for _, peer := range own {
			seen[peer.Addr] = seen[peer.Addr] || peer.ID == alive.Server.ID
		}
	}
	var missing []cluster.Member
	add := func(server cluster.Member) {
		if addr := cluster.RPCAddr(&server); !seen[addr] {
			seen[addr], missing = true, append(missing, server)
		}
	}
	for _, server := range servers {
		if server.Status == cluster.StatusFailed || server.Status == cluster.StatusLeaving {
			add(server)
		}
	}
	for _, alive := range r.Alive {
		for _, peer := range alive.Peers {
			add(cluster.Member{
				Name: peer.String(), Addr: peer, RPCPort: peer.Port(),
				Role: report.RoleServer, Datacenter: alive.Server.Datacenter, UseTLS: alive.Server.UseTLS,
			})
		}
	}
	return missing
}

const startTheMissing = "start the missing servers with their data: that loses nothing, " +
	"and new ones can't be added without a leader. "

// Advise gives a quorum_lost finding its way back, or says why there is none to offer.
func (r *Recovery) Advise(f *report.Finding) {
	survivors, doubtful := r.logs()
	if why := cmp.Or(r.whyNoSurvivors(survivors, doubtful), r.whyNotGone()); why != "" {
		f.Fix = startTheMissing + "No raft/peers.json is offered, because " + why
		return
	}
	var peers []report.RecoveryPeer
	for _, s := range survivors {
		peers = append(peers, report.RecoveryPeer{
			ID: s.Server.ID, Address: cluster.RPCAddr(&s.Server), NonVoter: s.Server.ReadReplica,
		})
	}
	slices.SortFunc(peers, func(a, b report.RecoveryPeer) int { return a.Address.Compare(b.Address) })

	// Only the operator can tell a host that is off from one that is cut off. The IDs are the hard part.
	silent := cluster.Where(r.Missing, func(m LogReading) bool { return m.Problem != "" && !m.Refused })
	if len(silent) > 0 {
		f.Fix = startTheMissing + fmt.Sprintf("No raft/peers.json is offered, because a server that is only cut off "+
			"from here may still have a leader, and recovery would then make two clusters: %s. "+
			"Once you have made sure that the missing hosts are off for good, "+
			"follow docs/replacing-servers.md with these survivors, the most recent log first: %s",
			all(silent, func(m LogReading) string { return fmt.Sprintf("%s (%s)", m.name(), m.Problem) }),
			all(survivors, func(s LogReading) string {
				return fmt.Sprintf("%s (id %s, address %s)", s.name(), s.Server.ID, cluster.RPCAddr(&s.Server))
			}))
		return
	}
	file, _ := json.Marshal(peers)
	best := survivors[0]
	f.PeersJSON = peers
	f.Fix = startTheMissing + fmt.Sprintf("If they are gone for good, recover from the survivors. "+
		"%[1]s has the most recent log (term %[2]d, index %[3]d). Writes that it lacks are lost, "+
		"even acknowledged ones, and writes that were never acknowledged can take effect. "+
		"1. Make sure that the missing servers never start with their data again. "+
		"2. Stop every server, and copy the data directory of %[4]s. "+
		"3. On %[4]s, write this (peers_json, with --json) to raft/peers.json in the data directory: %[5]s "+
		"4. Start %[1]s first, then any other survivor, and add empty servers once there is a leader",
		best.name(), best.Log.Term, best.Log.Index, all(survivors, LogReading.name), file)
	if len(doubtful) > 0 {
		f.Fix += ". Keep these stopped, as their logs are not shown to be this cluster's: " + all(doubtful, LogReading.name)
	}
}

func (r *Recovery) whyNoSurvivors(survivors, doubtful []LogReading) string {
	if r.Pools > 1 {
		return fmt.Sprintf("this datacenter's servers are in %d pools, and another may hold its log too", r.Pools)
	}
	for _, s := range r.Alive {
		switch {
		case s.Problem != "":
			return fmt.Sprintf("the log of %s can't be read: %s", s.name(), s.Problem)
		case s.Leader.IsValid():
			return fmt.Sprintf("%s still has the leader %s", s.name(), s.Leader)
		case s.Server.ID == "":
			return fmt.Sprintf("the node ID of %s is not known", s.name())
		}
	}
	if !slices.ContainsFunc(survivors, func(s LogReading) bool { return !s.Server.ReadReplica }) {
		return "no server that answers holds a log and may vote; if none can, restore a snapshot into a new cluster"
	}
	// A doubtful log is left out only beside the agent's own, and only if that can lose nothing.
	besideOwn := slices.ContainsFunc(survivors, LogReading.hasIDs)
	if len(doubtful) > 0 && (!besideOwn || doubtful[0].Log.Compare(survivors[0].Log) > 0) {
		return fmt.Sprintf("%s and %s are not shown to hold the same cluster's log; "+
			"run consul-join doctor on each, and stop one that does not belong", survivors[0].name(), doubtful[0].name())
	}
	return ""
}

// logs sorts the servers that hold a log, the most recent first, by whether it is shown to be this cluster's.
func (r *Recovery) logs() (survivors, doubtful []LogReading) {
	holders := cluster.Where(r.Alive, LogReading.holdsLog)
	slices.SortStableFunc(holders, func(a, b LogReading) int { return b.Log.Compare(a.Log) })
	// The agent's own log has node IDs, and so can vouch for a server whose list of peers differs.
	witness := max(0, slices.IndexFunc(holders, LogReading.hasIDs))
	for i, s := range holders {
		if i == witness || judge.Compare(holders[witness].view(), s.view()) == judge.Same {
			survivors = append(survivors, s)
		} else {
			doubtful = append(doubtful, s)
		}
	}
	return survivors, doubtful
}

func (r *Recovery) whyNotGone() string {
	running := cluster.Where(r.Missing, LogReading.holdsLog)
	if len(running) == 0 {
		return ""
	}
	state := "has no leader"
	if running[0].Leader.IsValid() {
		state = "has the leader " + running[0].Leader.String()
	}
	return fmt.Sprintf("a server that holds a log and %s answers at %s; run consul-join doctor there",
		state, cluster.RPCAddr(&running[0].Server))
}
