package judge

import (
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Lag is how a follower falls short of its leader.
type Lag int

// The kinds of lag.
const (
	Level Lag = iota // it has heard from the leader, and has all of its log
	OtherLeader
	NoContact
	LogBehind
)

// LagOf compares a follower with a leader that was asked at a given time. There is no allowance:
// a few entries or moments behind is also how a server looks that has just been cut off.
func LagOf(follower, leader cluster.Progress, leaderAsked time.Time) Lag {
	switch {
	case follower.Leader.IsValid() && follower.Leader != leader.Leader:
		return OtherLeader
	case !follower.Leader.IsValid() || follower.Heard.Before(leaderAsked):
		return NoContact
	case follower.Log.Compare(leader.Log) < 0:
		return LogBehind
	}
	return Level
}
