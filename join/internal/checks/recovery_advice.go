package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/judge"
	"github.com/consul-join/consul-join/join/report"
)

// contact says how far a call to an address got.
type contact int

// The kinds of contact.
const (
	contactAnswered   contact = iota
	contactRefused            // its host said that nothing listens
	contactSilent             // its host is off, or only cut off from here
	contactUnreadable         // something is there, and did not say what was asked
)

// logReading is what came of asking one server for the end of its log.
type logReading struct {
	Server cluster.Member
	cluster.Progress
	Contact contact
	Cause   string // unless it answered
}

// unreadTarget is a target, or one of its addresses, that did not show who is there.
type unreadTarget struct {
	Name    string
	IP      netip.Addr // invalid if it did not resolve
	Contact contact    // contactSilent or contactUnreadable
	Cause   string
}

func (r logReading) holdsLog() bool { return len(r.Peers) > 0 }

func (r logReading) hasIDs() bool { return len(r.PeerIDs) > 0 }

func (r logReading) name() string { return r.Server.Name }

// view is the server by itself, so that being in one pool counts for nothing.
func (r logReading) view() cluster.View {
	v := cluster.ViewOfFiles(r.Server, r.Raft)
	v.Partial = true
	return v
}

// isCalled takes a node name, a node ID, an IP or an RPC address.
func (r logReading) isCalled(node string) bool {
	addr := cluster.RPCAddr(&r.Server)
	names := []string{r.Server.Name, r.Server.ID, addr.Addr().String(), addr.String()}
	return slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, node) })
}

// recovery is what is known of a datacenter that has lost its quorum.
type recovery struct {
	// Alive are the servers that gossip has as alive, and Missing the other addresses at which one may be.
	Alive, Missing []logReading
	// Elsewhere are the datacenter's servers in other gossip pools, which the targets led to.
	Elsewhere []logReading
	Unread    []unreadTarget
	Keyless   bool // so the members' own lists were not read
	OutOfTime bool
	// Gone has the servers that the operator says will never return.
	Gone []string
}

// unaccounted lists the Raft peers and the failed servers that are not among the alive ones. own is
// the agent's Raft configuration, if it has one: its node IDs show who has only moved.
func unaccounted(readings []logReading, servers []cluster.Member, own []cluster.RaftPeer) []cluster.Member {
	seen, ids := map[netip.AddrPort]bool{}, map[netip.AddrPort]string{}
	for _, alive := range readings {
		seen[cluster.RPCAddr(&alive.Server)] = true
		for _, peer := range own {
			seen[peer.Addr] = seen[peer.Addr] || peer.ID == alive.Server.ID
			ids[peer.Addr] = peer.ID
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
	for _, alive := range readings {
		for _, peer := range alive.Peers {
			add(cluster.Member{
				Name: peer.String(), ID: ids[peer], Addr: peer, RPCPort: peer.Port(),
				Role: report.RoleServer, Datacenter: alive.Server.Datacenter, UseTLS: alive.Server.UseTLS,
			})
		}
	}
	return missing
}

// Advise gives a quorum_lost finding its way back, or says why there is none to offer.
func (r *recovery) Advise(f *report.Finding) {
	const (
		startTheMissing = "start the missing servers with their data, which loses nothing. " +
			"New servers can't be added without a leader. "
		noFile = "Don't recover with raft/peers.json for now, because "
	)
	if running := cluster.Where(r.Elsewhere, logReading.holdsLog); len(running) > 0 {
		f.Fix = "join these servers to the others, and leave their data alone. " + noFile + stillRuns(running)
		f.Steps = []report.Step{{
			Text: "On each server, run this with the same targets:", Verbatim: "consul-join ensure --require all TARGET...",
		}}
		return
	}
	survivors, doubtful := r.logs()
	if why := cmp.Or(r.whyUnknown(), r.whyNotGone(), whyNoVoters(survivors, doubtful)); why != "" {
		f.Fix = startTheMissing + noFile + why
		return
	}
	// Only the operator can tell a host that is off from one that is cut off.
	if silent := r.silent(); len(silent) > 0 {
		f.Fix = startTheMissing + noFile + "a server that is only cut off from here may still have a leader, " +
			"and recovery would then make two clusters. There is no answer from " + strings.Join(silent, ", ")
		f.Steps = r.stepsToNameTheGone()
		return
	}

	best := survivors[0]
	for _, s := range survivors {
		// A majority of older logs could elect one of themselves. Without a vote, they copy the newest.
		f.PeersJSON = append(f.PeersJSON, report.RecoveryPeer{
			ID: s.Server.ID, Address: cluster.RPCAddr(&s.Server), NonVoter: s.Server.ReadReplica || s.Log != best.Log,
		})
	}
	slices.SortFunc(f.PeersJSON, func(a, b report.RecoveryPeer) int { return a.Address.Compare(b.Address) })
	f.Fix = startTheMissing + fmt.Sprintf("If they are gone for good, follow the steps below. %s has the most "+
		"recent log (term %d, index %d). Writes that it lacks are lost, even acknowledged ones, "+
		"and unacknowledged writes can take effect", best.name(), best.Log.Term, best.Log.Index)
	f.Steps = stepsToRecover(f.PeersJSON, survivors, doubtful)
}

func stepsToRecover(peers []report.RecoveryPeer, survivors, doubtful []logReading) []report.Step {
	file, _ := json.Marshal(peers)
	names, stop := joined(survivors, logReading.name), "Stop every server."
	if len(doubtful) > 0 {
		stop += " Keep these stopped, because their Raft logs may be another cluster's: " +
			joined(doubtful, logReading.name) + "."
	}
	return []report.Step{
		{Text: "Make sure that the missing servers are not running at another address, " +
			"and will never start with their old data."},
		{Text: stop},
		{Text: "Make a copy of the data directory of " + names + "."},
		{Text: "On " + names + ", write this to raft/peers.json in the data directory:", Verbatim: string(file)},
		{Text: "Start " + names + ". A server with an older log catches up, and then votes."},
		{Text: "Once there is a leader, add new, empty servers to replace the lost ones."},
	}
}

// plainWord is a name that a shell takes as it is.
func plainWord(name string) bool {
	return strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.:") == ""
}

func (r *recovery) stepsToNameTheGone() []report.Step {
	if len(r.Missing) == 0 {
		return []report.Step{{Text: "Make sure that no server runs there, and try again without those targets."}}
	}
	command := "consul-join doctor"
	for _, m := range r.Missing {
		if plainWord(m.name()) {
			command += " --gone " + m.name()
		} else {
			command += " --gone " + cluster.RPCAddr(&m.Server).String()
		}
	}
	rerun := "Then run this, which gives the file and the next steps:"
	for _, node := range r.Gone {
		if !slices.ContainsFunc(r.Missing, func(m logReading) bool { return m.isCalled(node) }) {
			rerun = fmt.Sprintf("No missing server is known here as %q. %s", node, rerun)
		}
	}
	return []report.Step{
		{Text: "Make sure that these servers are off for good: " + joined(r.Missing, logReading.name) + "."},
		{Text: rerun, Verbatim: command},
	}
}

func (r *recovery) isGone(server logReading) bool {
	return slices.ContainsFunc(r.Gone, server.isCalled)
}

// silent lists the places where a missing server could still run, unheard.
func (r *recovery) silent() (places []string) {
	allAreGone := len(r.Missing) > 0 && len(r.Missing) == len(cluster.Where(r.Missing, r.isGone))
	if allAreGone {
		return nil
	}
	accounted := map[netip.Addr]bool{}
	for _, m := range r.Missing {
		if m.Contact == contactSilent && !r.isGone(m) {
			places = append(places, fmt.Sprintf("%s (%s)", m.name(), m.Cause))
		}
		accounted[m.Server.Addr.Addr()] = m.Contact == contactSilent
	}
	for _, target := range r.Unread {
		if !accounted[target.IP] {
			places = append(places, fmt.Sprintf("the target %s (%s)", target.Name, target.Cause))
		}
	}
	return places
}

// whyUnknown finds something that runs, and may hold a log that was not read.
func (r *recovery) whyUnknown() string {
	if r.OutOfTime {
		return "time ran out before every server and target was checked; run this again with more time"
	}
	unreadable := cluster.Where(r.Missing, func(m logReading) bool { return m.Contact == contactUnreadable })
	elsewhere := cluster.Where(r.Elsewhere, func(s logReading) bool {
		return s.Contact == contactUnreadable || !r.isGone(s)
	})
	for _, s := range slices.Concat(r.Alive, elsewhere, unreadable) {
		if s.Contact == contactAnswered {
			continue
		}
		why := fmt.Sprintf("the log of %s can't be read: %s", s.name(), s.Cause)
		if s.Contact != contactUnreadable {
			why += ". Gossip still lists it as alive; if it has just stopped, run this again in a minute"
		}
		return why
	}
	for _, target := range r.Unread {
		if target.Contact == contactUnreadable {
			return fmt.Sprintf("a missing server may run at the target %s, whose members can't be read: %s",
				target.Name, target.Cause)
		}
	}
	if r.Keyless {
		return "a member may know of a missing server at a new address, and the member lists can't be read " +
			"without the gossip key; run this again as root or as Consul's user"
	}
	return ""
}

func (r *recovery) whyNotGone() string {
	running := slices.Concat(r.Missing, cluster.Where(r.Alive, func(s logReading) bool {
		return r.isGone(s) || s.Leader.IsValid()
	}))
	running = cluster.Where(running, logReading.holdsLog)
	if len(running) > 0 {
		return stillRuns(running) + "; run consul-join doctor there"
	}
	return ""
}

// stillRuns tells of one of these servers, and of one with a leader if it can.
func stillRuns(servers []logReading) string {
	s, leader := servers[0], "no leader"
	if i := slices.IndexFunc(servers, func(s logReading) bool { return s.Leader.IsValid() }); i >= 0 {
		s, leader = servers[i], "the leader "+servers[i].Leader.String()
	}
	return fmt.Sprintf("%s answers at %s, holds a Raft log, and has %s", s.name(), cluster.RPCAddr(&s.Server), leader)
}

func whyNoVoters(survivors, doubtful []logReading) string {
	if len(survivors) == 0 {
		return "no server that answers has a Raft log; if no other has one, restore a snapshot into a new cluster"
	}
	best := survivors[0]
	holders := slices.Concat(survivors, doubtful)
	for _, s := range holders {
		// A server tells only of the entries in its log, and there are none just after a recovery.
		onlyInSnapshot := s.Log == cluster.LogEnd{}
		switch {
		case s.Server.ID == "":
			return fmt.Sprintf("the node ID of %s is not known", s.name())
		case onlyInSnapshot && len(holders) > 1:
			return fmt.Sprintf("%s has all its data in a snapshot, so it is not known which server has the most "+
				"recent data. Compare the names in raft/snapshots on each, which start with a term and an index, "+
				"and stop the servers that are behind", s.name())
		}
	}
	// A doubtful log is left out only beside the agent's own, and only if that can lose nothing.
	besideOwn := slices.ContainsFunc(survivors, logReading.hasIDs)
	if len(doubtful) > 0 && (!besideOwn || doubtful[0].Log.Compare(best.Log) > 0) {
		return fmt.Sprintf("%s and %s may hold the Raft logs of different clusters; run consul-join doctor on each, "+
			"and stop the one that does not belong", best.name(), doubtful[0].name())
	}
	mayVote := func(s logReading) bool { return s.Log == best.Log && !s.Server.ReadReplica }
	if !slices.ContainsFunc(survivors, mayVote) {
		return fmt.Sprintf("%s has the most recent log, and can't vote; restart it without read_replica", best.name())
	}
	return ""
}

// logs sorts the servers that hold a log, the most recent first, by whether it is shown to be this cluster's.
func (r *recovery) logs() (survivors, doubtful []logReading) {
	holders := cluster.Where(r.Alive, logReading.holdsLog)
	slices.SortStableFunc(holders, func(a, b logReading) int { return b.Log.Compare(a.Log) })
	// The agent's own log has node IDs, and so can vouch for a server whose list of peers differs.
	witness := max(0, slices.IndexFunc(holders, logReading.hasIDs))
	for i, s := range holders {
		if i == witness || judge.Compare(holders[witness].view(), s.view()) == judge.Same {
			survivors = append(survivors, s)
		} else {
			doubtful = append(doubtful, s)
		}
	}
	return survivors, doubtful
}
