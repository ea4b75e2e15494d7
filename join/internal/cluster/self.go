package cluster

import (
	"net/netip"

	"github.com/consul-join/consul-join/join/report"
)

// Self is an agent's account of itself.
type Self struct {
	Member  // its entry in the LAN pool
	Version string
	DataDir string // empty where the agent does not say
	LAN     Gossip
	WAN     Gossip // zero on a client, and on a server without a WAN port
	ACLs    bool   // they are enabled
	// RaftPeers is a server's own Raft configuration. It is empty without a log.
	RaftPeers []RaftPeer
	// Leader is who a server takes to lead. It is invalid on a client.
	Leader netip.AddrPort
	// LastIndex is the end of a server's Raft log, and CommitIndex how far it knows that to be committed.
	LastIndex, CommitIndex uint64
	Term                   uint64 // a server's current one, or zero
	// KnownServers counts the alive servers that a client can send requests to.
	KnownServers int
	Runtime      Runtime
	// NoKeyringFile is disable_keyring_file: a keyring in DataDir is not the agent's.
	NoKeyringFile bool
	// Partial is set when the agent held its account back, and this is only what
	// its member list shows. Its clock, encryption, Raft peers and settings are
	// then unknown, whatever the fields say, so no join or refusal may rest on it.
	// join.Client never gives one to its callers.
	Partial bool
}

// Runtime is what a running agent says of its own settings and state. Consul promises none of it.
type Runtime struct {
	Services, Checks int            // that it holds, whatever ACLs hide
	DNS              netip.AddrPort // invalid where it is off, or not on UDP
	Domain           string
	LimitsRPC        bool // limits.rpc_rate is set
	// InRedundancyZone is set for a server that autopilot may keep as a standby, without a vote.
	InRedundancyZone bool
	// TLS is nil where the agent does not say.
	TLS *RuntimeTLS
}

// RuntimeTLS is how an agent secures RPC.
type RuntimeTLS struct {
	HasCA, HasCertificate          bool
	VerifyOutgoing, VerifyIncoming bool
	Auto                           bool // auto_encrypt or auto_config
}

// In gives the agent's part in a pool.
func (s *Self) In(pool Pool) *Gossip {
	if pool == WAN {
		return &s.WAN
	}
	return &s.LAN
}

// IsAlone reports whether no other member is alive on the LAN.
func (s *Self) IsAlone() bool { return s.LAN.Alive() <= 1 }

// Voters lists those in a server's own Raft configuration.
func (s *Self) Voters() []RaftPeer {
	return Where(s.RaftPeers, func(p RaftPeer) bool { return p.Voter })
}

// NameIn gives the agent's name in a pool: Consul qualifies it on the WAN.
func (s *Self) NameIn(pool Pool) string {
	if pool == WAN {
		return s.Name + "." + s.Datacenter
	}
	return s.Name
}

// Gossip is an agent's part in one pool.
type Gossip struct {
	Advertise    netip.AddrPort
	Bind         netip.AddrPort // invalid where the agent does not say
	Members      int            // in any state, before ACLs filter them
	Failed, Left int            // of those
	// EventClock is 1 in a pool that has never had a leader, and higher ever
	// after. Zero is not known.
	EventClock uint64
	// QueryClock is 1 until the pool has settled a name conflict or changed a key.
	QueryClock uint64
	Encrypted  bool
	// SendsClear is encrypt_verify_outgoing = false: its keys are only for reading.
	SendsClear bool
	// ViaMeshGateways is set for a WAN pool in which Consul allows no join.
	ViaMeshGateways bool
	RetryJoin       []string // from the agent's configuration; may hold credentials
}

// Alive goes by the agent's counts, which ACLs don't filter.
func (g *Gossip) Alive() int { return g.Members - g.Failed - g.Left }

// HeldBack is the verdict where a [Self] that is Partial does not say enough.
func HeldBack() *report.Error {
	return report.Fail(report.CodeUnsure, "the agent did not answer /v1/agent/self in time, "+
		"which is usual while there is no leader").
		WithHint("raise the context's timeout to 30s or more, and try again: without a leader, " +
			"the agent waits 7 s for each health check that has changed")
}

// MeshGatewaysOnly is the refusal of a join in a pool that is ViaMeshGateways.
func MeshGatewaysOnly() *report.Error {
	return report.Fail(report.CodeWANUnavailable,
		"WAN joins are off, because this server federates through mesh gateways").
		WithHint("leave the WAN option out: a secondary datacenter finds the primary through primary_gateways")
}

// NewAgentReport gives nil for an agent that did not say who it is.
func NewAgentReport(self *Self, pool Pool, raft Raft) *report.AgentReport {
	if self == nil {
		return nil
	}
	own := self.In(pool)
	if !own.Advertise.IsValid() {
		own = &self.LAN
	}
	return &report.AgentReport{
		Name: self.Name, Address: own.Advertise, Role: self.Role, Datacenter: self.Datacenter,
		Version: self.Version, Leader: raft.Leader, Encrypted: own.Encrypted,
	}
}
