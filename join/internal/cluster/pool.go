package cluster

import (
	"fmt"
	"net/netip"
	"time"
)

// Pool is one of an agent's two gossip pools.
type Pool int

// The pools.
const (
	LAN Pool = iota
	WAN
)

// String returns "lan" or "wan".
func (p Pool) String() string {
	if p == WAN {
		return "wan"
	}
	return "lan"
}

// MarshalText implements [encoding.TextMarshaler].
func (p Pool) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pool) UnmarshalText(text []byte) error { return unmarshalName(text, p, LAN, WAN) }

func unmarshalName[T fmt.Stringer](text []byte, into *T, values ...T) error {
	for _, value := range values {
		if value.String() == string(text) {
			*into = value
			return nil
		}
	}
	return fmt.Errorf("%q is none of %v", text, values)
}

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
	Failure *Error        // unless the pool was read, or there was no key to read it with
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
