// Package policy holds the choices that the join rule leaves to the operator.
// Package join has each of its names too.
package policy

import (
	"strconv"

	"github.com/consul-join/consul-join/join/report"
)

// Policy holds the choices that the join rule leaves to the operator.
type Policy struct {
	Pool    report.Pool // to work on: the LAN, or on a server the WAN
	Require Requirement // what counts as joined
	// AllowAlone counts an agent as joined when it is a target itself and
	// there is nobody to join.
	AllowAlone bool
	// AllowMerge lets a member of a working cluster join another cluster's
	// servers, which can corrupt the data of both.
	AllowMerge bool
	Follow     Follow // whom a client joins once its own servers have failed
}

// Follow says which pools a client joins once its own servers have failed.
type Follow int

// The choices.
const (
	FollowReplacement Follow = iota // only a pool that is seen to replace them
	FollowAny                       // whatever its targets name
)

// String returns the form that --follow takes.
func (f Follow) String() string {
	if f == FollowAny {
		return "any"
	}
	return "replacement"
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

// String returns the form that --require takes.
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
