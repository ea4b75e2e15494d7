package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// peer is an entry of a Raft configuration, with the member that it stands for.
type peer struct {
	cluster.RaftPeer
	server *cluster.Member // nil where the pool has none
}

func (p peer) alive() bool { return p.server != nil && p.server.Alive() }

func (p peer) is(m *cluster.Member) bool { return p.server != nil && p.server.Name == m.Name }

func (p peer) String() string {
	switch {
	case p.server != nil:
		return atRPCPort(*p.server)
	case p.ID != "":
		return fmt.Sprintf("%s (node ID %s)", p.Addr, p.ID)
	}
	return p.Addr.String()
}

func (p peer) atOldAddress() string { return fmt.Sprintf("%s at its old address %s", p, p.Addr) }

// peers matches as Raft does: by node ID where that is known, and else by address.
func (p *Pool) peers(v view) []peer {
	peers := make([]peer, len(v.Peers))
	for i, addr := range v.Peers {
		found := peer{cluster.RaftPeer{Addr: addr, Voter: true}, p.serverAt(addr)}
		if at := slices.IndexFunc(p.Config, func(c cluster.RaftPeer) bool { return c.Addr == addr }); at >= 0 {
			if found.RaftPeer = p.Config[at]; found.ID != addr.String() { // as it is under Raft protocol 2
				found.server = cluster.FindServer(p.Members, func(m *cluster.Member) bool { return m.ID == found.ID })
			}
		} else if found.server != nil && found.server.ReadReplica {
			found.Voter = false
		}
		peers[i] = found
	}
	// A server at a new address is still a peer: one that leads, or that has this very log where IDs can't tell.
	for _, server := range p.servers() {
		unmatched := slices.IndexFunc(peers, func(peer peer) bool { return peer.server == nil })
		hasLog := len(p.Config) == 0 && slices.ContainsFunc(p.Answers, func(a cluster.ServerAnswer) bool {
			return a.Server.Name == server.Name && slices.Equal(a.Raft.Peers, v.Peers)
		})
		if unmatched >= 0 && (hasLog || cluster.RPCAddr(&server) == v.Leader) &&
			!slices.ContainsFunc(peers, func(peer peer) bool { return peer.is(&server) }) {
			peers[unmatched].server = &server
		}
	}
	return peers
}

func (p *Pool) voters(v view) (alive, missing []peer) {
	for _, peer := range p.peers(v) {
		switch {
		case !peer.Voter:
		case peer.alive() || p.Partial && peer.server == nil:
			alive = append(alive, peer)
		default:
			missing = append(missing, peer)
		}
	}
	return alive, missing
}

func quorum(voters int) int { return voters/2 + 1 }

// Tolerance gives how many more voters the cluster can lose and still have a
// leader. It is not known without Raft's peers, or where ACLs hide one of them.
func (p *Pool) Tolerance() (failures int, known bool) {
	views := p.views()
	if len(views) == 0 || len(views[0].Peers) == 0 {
		return 0, false
	}
	if !views[0].Leader.IsValid() {
		return 0, true
	}
	alive, missing := p.voters(views[0])
	return max(len(alive)-quorum(len(alive)+len(missing)), 0),
		!slices.ContainsFunc(alive, func(v peer) bool { return v.server == nil })
}

func (p *Pool) noRedundancy(best view) []report.Finding {
	const fewestThatBearALoss = 3
	alive, missing := p.voters(best)
	voters, expect := len(alive)+len(missing), 0
	for _, server := range p.servers() {
		expect = max(expect, server.Expect)
	}
	if len(alive) > quorum(voters) || max(expect, voters) < fewestThatBearALoss {
		return nil
	}
	message := fmt.Sprintf("one more lost server is an outage: %d of %d Raft voters are alive", len(alive), voters)
	if expect > voters {
		message += fmt.Sprintf(", where bootstrap_expect is %d", expect)
	}
	if len(missing) > 0 {
		message += "; missing: " + listed(missing, peer.String)
	}
	return []report.Finding{newFinding(report.CodeNoRedundancy, p.datacenter(), message,
		"bring the missing server back, or add a new one, and restart no other until it votes; "+
			"if there are meant to be fewer now, lower bootstrap_expect")}
}

func (p *Pool) moved(v view) []peer {
	return slices.DeleteFunc(p.peers(v), func(peer peer) bool {
		return !peer.alive() || cluster.RPCAddr(peer.server) == peer.Addr
	})
}

// swapped finds old addresses that do harm: a leader whose peer has its own address talks to itself, and steps down.
func (p *Pool) swapped(v view) []report.Finding {
	heir := func(addr netip.AddrPort) bool { return p.serverAt(addr) != nil && p.serverAt(addr).Alive() }
	taken := slices.DeleteFunc(p.moved(v), func(peer peer) bool { return !heir(peer.Addr) })
	if len(taken) == 0 {
		return nil
	}
	return []report.Finding{newFinding(report.CodeStaleRaftAddress, p.datacenter(),
		"Raft has "+listed(taken, func(peer peer) string {
			return peer.atOldAddress() + ", where " + p.serverAt(peer.Addr).Name + " is now"
		})+
			"; that makes leaders step down, and drop servers",
		"give each server its old address again, or one that no other server has had, and restart them. "+
			"Leave their data alone")}
}
