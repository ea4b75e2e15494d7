package gossip

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// WithDeparted is a [Conn] that also gives the members which are long gone, as
// `consul members` does. Half a minute after a member fails or leaves, a pool
// shows only its name to the outside, so these have a Name and a Status alone.
type WithDeparted struct{ *Link }

// ReadPoolWithClock implements [Conn].
func (l WithDeparted) ReadPoolWithClock(ctx context.Context, keys [][]byte) (members []cluster.Member, eventClock uint64, err error) {
	var guest guest
	if members, eventClock, err = l.exchange(ctx, keys, &guest); err != nil {
		return nil, 0, err
	}
	var state struct {
		StatusLTimes map[string]uint64 // by name, for members in any state
		LeftMembers  []string
	}
	// The peer's bytes reach a decoder, so a panic there is its fault and no bug.
	_ = cluster.Catch(func() { decodes(guest.serfState, &state) })

	left := make(map[string]bool, len(state.LeftMembers))
	for _, name := range state.LeftMembers {
		left[name] = true
	}
	for i := range members {
		delete(state.StatusLTimes, members[i].Name)
	}
	for name := range state.StatusLTimes {
		members = append(members, cluster.Member{Name: name, Status: cluster.StatusFailed})
	}
	for i := range members {
		if m := &members[i]; m.Status == cluster.StatusFailed && left[m.Name] {
			m.Status = cluster.StatusLeft
		}
	}
	return members, eventClock, nil
}
