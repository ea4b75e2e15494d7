package cluster

import (
	"cmp"
	"errors"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/agent"
)

// ErrNoServers is a client agent's answer when it has no server to ask.
var ErrNoServers = errors.New("the agent knows no server")

// Raft is the answer of the status API. Its addresses have RPC ports.
type Raft struct {
	Leader netip.AddrPort // invalid when there is none
	Peers  []netip.AddrPort
	// PeerIDs are the peers' node IDs. Only a [ServerQuery] may get them.
	PeerIDs []string
}

// RaftPeer is one server in a Raft configuration.
type RaftPeer struct {
	ID    string
	Addr  netip.AddrPort
	Voter bool
}

// RaftOf gives the addresses and the node IDs in a configuration.
func RaftOf(configuration []RaftPeer) (raft Raft) {
	for _, peer := range configuration {
		raft.Peers, raft.PeerIDs = append(raft.Peers, peer.Addr), append(raft.PeerIDs, peer.ID)
	}
	return raft
}

// LogEnd is the last entry of a server's Raft log. It is zero for a log without entries.
type LogEnd struct{ Term, Index uint64 }

// Compare orders logs as an election does: the more recent is the greater.
func (e LogEnd) Compare(other LogEnd) int {
	return cmp.Or(cmp.Compare(e.Term, other.Term), cmp.Compare(e.Index, other.Index))
}

// RaftStats is what a server says of its own log.
type RaftStats struct {
	// LastContact is the time since a leader reached it, as Go prints that; or "never"; or "0" from a leader.
	LastContact         string
	LastTerm, LastIndex uint64
}

// Progress is how far one server has come with its Raft.
type Progress struct {
	Raft
	Log LogEnd
	// Heard is a time, on this host's clock, since which a leader has reached the server. It is zero for never.
	Heard time.Time
}

// Progress reads the stats of a server that was asked for them at a given time.
func (s RaftStats) Progress(asked time.Time, raft Raft) Progress {
	p := Progress{Raft: raft, Log: LogEnd{Term: s.LastTerm, Index: s.LastIndex}}
	if silence, err := time.ParseDuration(s.LastContact); err == nil {
		p.Heard = asked.Add(-silence)
	}
	return p
}

// ServerQuery asks one server, on its RPC port, what it knows of its Raft.
type ServerQuery struct {
	Server Member
	From   netip.Addr // invalid leaves the choice to the system
	Access agent.RPC
	// Insist asks where the server may turn the call down and log that, because the answer decides a join.
	Insist  bool
	WantIDs bool // ask for Raft.PeerIDs too, which ACLs may deny
}

// CatalogNode is what the catalog has under one node name.
type CatalogNode struct {
	Found bool // false too where ACLs hide the node
	ID    string
	IP    netip.Addr
	// Admitted is set if it has a serfHealth check, which only a leader that has met
	// it in gossip writes. The rest, any agent can write that reaches the RPC port.
	Admitted bool
	Alive    bool // that check passes
	// Leaderless is set if the server that answered knows no leader.
	Leaderless bool
}

// Two causes of a failed call through the agent to the servers.
const (
	NoKnownServers = "No known Consul servers"
	NoAnswerInTime = "no answer in time"
)
