package report

import "fmt"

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

// Role says what a member is.
type Role int

// The roles. A member of some other product's gossip pool has RoleUnknown.
const (
	RoleUnknown Role = iota
	RoleClient
	RoleServer
)

// String returns "client", "server" or "unknown".
func (r Role) String() string {
	switch r {
	case RoleClient:
		return "client"
	case RoleServer:
		return "server"
	default:
		return "unknown"
	}
}

// MarshalText implements [encoding.TextMarshaler].
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Role) UnmarshalText(text []byte) error {
	return unmarshalName(text, r, RoleUnknown, RoleClient, RoleServer)
}
