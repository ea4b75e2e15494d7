package join

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Pool is one of an agent's two gossip pools.
type Pool = cluster.Pool

// The pools.
const (
	LAN = cluster.LAN
	WAN = cluster.WAN
)

// Requirement says what counts as joined. A positive value asks for that many
// addresses to be self, alive members or aliases.
type Requirement = cluster.Requirement

// The named requirements.
const (
	RequireAny    = cluster.RequireAny    // one address matches
	RequireAll    = cluster.RequireAll    // every target resolves, and every address matches
	RequireServer = cluster.RequireServer // any other alive server is a match, whatever its address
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
