package cluster

import "net/netip"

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
}

// In gives the agent's part in a pool.
func (s *Self) In(pool Pool) *Gossip {
	if pool == WAN {
		return &s.WAN
	}
	return &s.LAN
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
	Encrypted  bool
	RetryJoin  []string // from the agent's configuration; may hold credentials
}
