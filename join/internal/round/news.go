package round

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-join/consul-join/join/internal/checks"
	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/report"
)

const (
	pollInterval = 500 * time.Millisecond
	// smallPool is the most members of which a client follows each coming and going.
	smallPool = 32
	// Every watcher of a pool hears the same news, so each holds back its round for a
	// random time. The longest grows with the pool, to 10 s at 5,000 members.
	spreadPerMember = 2 * time.Millisecond
	// leaderChecks is how often in an interval the leader is asked, where it is.
	leaderChecks = 5
)

// localState is what an agent says without asking a server. A change in it is news.
type localState struct {
	failure         report.Code // why the agent did not say
	id              string
	addr, leader    netip.AddrPort
	alive, aliveWAN int
	knownServers    int
	peers, voters   int
	eventClock      uint64 // each new leader moves it, and so does each user event
}

// pollAgent reads the agent's local state, and the size of its pool.
func (j *Joiner) pollAgent(ctx context.Context) (state localState, members int) {
	ctx, cancel := context.WithTimeout(ctx, observe.StatusLimit)
	defer cancel()
	self, err := observe.ReadSelf(ctx, j.config.Agent.Self)
	switch {
	case err != nil && cluster.Expired(ctx):
		return localState{failure: report.CodeNoAnswer}, 0
	case err != nil:
		return localState{failure: err.Reason}, 0
	}
	state = localState{
		id: self.ID, addr: self.Addr, leader: self.Leader, alive: self.LAN.Alive(), aliveWAN: self.WAN.Alive(),
		knownServers: self.KnownServers, peers: len(self.RaftPeers), voters: len(self.Voters()),
		eventClock: self.LAN.EventClock,
	}
	if !self.IsServer() {
		state.alive = min(state.alive, smallPool)
	}
	return state, self.LAN.Alive()
}

// awaitNews returns true when the agent has changed since the last round began, and false when ctx ends.
// share, from 0 to 1, is this watcher's place among those that hear the same news.
func (w *watcher) awaitNews(ctx context.Context, share float64) bool {
	config, leaderAsked := &w.joiner.config, time.Now()
	for cluster.Sleep(ctx, max(pollInterval, config.BackoffMin)) {
		now, _ := w.joiner.pollAgent(ctx)
		if w.last.Ready && now.failure == "" {
			now.eventClock = w.state.eventClock // which server leads is no reason for a round
		}
		switch {
		case cluster.Expired(ctx):
		case now.failure == report.CodeNoAnswer && !w.last.Ready: // an agent without a leader is often slow to say
		case now != w.state:
			if hasServers := now.knownServers+now.peers > 0; hasServers {
				cluster.Sleep(ctx, time.Duration(share*float64(min(time.Duration(w.members)*spreadPerMember, DefaultBackoffMax))))
			}
			return true
		case w.last.Ready && time.Since(leaderAsked) >= config.Interval/leaderChecks:
			leaderAsked = time.Now()
			if !w.isStillReady(ctx) {
				return !cluster.Expired(ctx)
			}
		}
	}
	return false
}

// isStillReady asks the leader between rounds, for a server's watcher and under Config.Ready.
func (w *watcher) isStillReady(ctx context.Context) bool {
	config := &w.joiner.config
	if config.Pool == cluster.LAN && w.last.Agent != nil && w.last.Agent.Role == report.RoleServer {
		return !checks.ProbeOwnCommit(ctx, config.Agent, false).Failed()
	}
	return !config.Ready || observe.ReachLeader(ctx, config.Agent) == nil
}
