package join

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/consul-join/consul-join/discover"
	"github.com/consul-join/consul-join/join/policy"
	"github.com/consul-join/consul-join/join/report"
)

// Pool is one of an agent's two gossip pools.
type Pool = report.Pool

// The pools.
const (
	LAN = report.LAN
	WAN = report.WAN
)

// Requirement says what counts as joined. A positive value asks for that many
// addresses to be self, alive members or aliases.
type Requirement = policy.Requirement

// The named requirements.
const (
	RequireAny    = policy.RequireAny    // one address matches
	RequireAll    = policy.RequireAll    // every target resolves, and every address matches
	RequireServer = policy.RequireServer // any other alive server is a match, whatever its address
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
		return 0, fmt.Errorf(`give "any", "all", "server", or a number of addresses from 1 to %d`, discover.MaxAddresses)
	}
	return Requirement(count), nil
}

// Follow says which pools a client joins once its own servers are gone.
type Follow = policy.Follow

// The choices.
const (
	FollowReplacement = policy.FollowReplacement // only a pool that is seen to replace them
	FollowAny         = policy.FollowAny         // whatever its targets name
)

// ParseFollow reads "replacement" or "any".
func ParseFollow(text string) (Follow, error) {
	for _, choice := range []Follow{FollowReplacement, FollowAny} {
		if strings.EqualFold(strings.TrimSpace(text), choice.String()) {
			return choice, nil
		}
	}
	return 0, errors.New("give replacement or any")
}

// Policy holds the choices that the join rule leaves to the operator. Its zero value is the default.
type Policy = policy.Policy
