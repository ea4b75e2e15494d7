package consulapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

const maxMembers = 200_000

var (
	errTooManyMembers = fmt.Errorf("its list is past the limit of %d members", maxMembers)
	errNotMembers     = errors.New("not a list of members")
)

// decodeMembers takes one member at a time, so that a list past the limit is
// refused before it fills the memory. expected only saves copying.
func decodeMembers(body io.Reader, expected int) ([]cluster.Member, error) {
	list := json.NewDecoder(body)
	switch start, err := list.Token(); {
	case err != nil || start == nil: // a client's WAN list is null
		return nil, err
	case start != json.Delim('['):
		return nil, errNotMembers
	}
	members := make([]cluster.Member, 0, min(max(expected, 0), maxMembers))
	for list.More() {
		var reply memberReply
		switch err := list.Decode(&reply); {
		case err != nil:
			return nil, err
		case reply.Name == "":
			return nil, errNotMembers
		case len(members) == maxMembers:
			return nil, errTooManyMembers
		}
		members = append(members, reply.member())
	}
	if _, err := list.Token(); err != nil { // a list that was cut short has no end
		return nil, err
	}
	_, err := io.Copy(io.Discard, body) // so that the connection can be used again
	return members, err
}
