package join

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/discover"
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

func (p Pool) label() string { return strings.ToUpper(p.String()) }

func (p Pool) other() Pool {
	if p == WAN {
		return LAN
	}
	return WAN
}

func (p Pool) defaultPort() uint16 {
	if p == WAN {
		return 8302
	}
	return 8301
}

// Requirement says what counts as joined. A positive value asks for that many
// addresses to be self, alive members or aliases.
type Requirement int

// The named requirements.
const (
	RequireAny    Requirement = 0  // one address matches
	RequireAll    Requirement = -1 // every target resolves, and every address matches
	RequireServer Requirement = -2 // any other alive server is a match, whatever its address
)

// ParseRequirement reads "any", "all", "server" or a count.
func ParseRequirement(text string) (Requirement, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	for _, named := range []Requirement{RequireAny, RequireAll, RequireServer} {
		if text == named.String() {
			return named, nil
		}
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > discover.MaxAddresses {
		return 0, fmt.Errorf("give any, all, server, or a number from 1 to %d", discover.MaxAddresses)
	}
	return Requirement(count), nil
}

// String returns the form that [ParseRequirement] reads.
func (r Requirement) String() string {
	switch r {
	case RequireAny:
		return "any"
	case RequireAll:
		return "all"
	case RequireServer:
		return "server"
	}
	return strconv.Itoa(int(r))
}

// Policy holds the choices that the join rule leaves to the operator.
type Policy struct {
	Pool    Pool
	Require Requirement
	// AllowAlone counts an agent as joined when it is a target itself and
	// there is nobody to join.
	AllowAlone bool
	// AllowMerge lets a member of a working cluster join another cluster's
	// servers, which can corrupt the data of both.
	AllowMerge bool
}
