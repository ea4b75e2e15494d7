package cluster

import (
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/report"
)

// Pool is one of an agent's two gossip pools.
type Pool = report.Pool

// The pools.
const (
	LAN = report.LAN
	WAN = report.WAN
)

// OtherPool gives the pool that p is not.
func OtherPool(p Pool) Pool {
	if p == WAN {
		return LAN
	}
	return WAN
}

// UsualPort gives Consul's default gossip port for a pool.
func UsualPort(p Pool) uint16 {
	if p == WAN {
		return 8302
	}
	return 8301
}

// Look is what came of reading the pool at one address.
type Look struct {
	Addr    netip.AddrPort
	Outcome LookOutcome
	Failure *report.Error // unless the pool was read, or there was no key to read it with
	Limit   time.Duration // the time that a stalled read had
	Members []Member
	// Departed are the members that are long gone. Half a minute after one fails
	// or leaves, a pool shows only its name, so these have a Name and a Status alone.
	Departed []Member
	// EventClock is as in [Gossip].
	EventClock uint64
}

// LookOutcome says how far a look got.
type LookOutcome int

// The outcomes of a look.
const (
	LookRead       LookOutcome = iota
	LookUnreached              // the address accepted no connection
	LookKeyless                // no read was tried, for want of the gossip key
	LookOtherKey               // the answer was encrypted with another key, or with none
	LookStalled                // the read ran out of time
	LookUnreadable             // the answer was no member list
)
