package consulapi

import (
	"context"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// ServerHealth is the leader's assessment of one Raft peer.
type ServerHealth struct {
	cluster.RaftPeer
	Name string
	// Healthy is set for one that is alive, hears from the leader, and has caught up with its log.
	Healthy bool
}

// ServerHealth reads the leader's last assessment of each Raft peer, which is
// about two seconds old at most. It needs operator:read.
func (c *Client) ServerHealth(ctx context.Context) (servers []ServerHealth, err error) {
	// A denial is not remembered: tokens start to work only a moment after the first election.
	afresh := *c
	afresh.readers = newReadTokens(Config{AgentToken: c.readers.agent, RecoveryToken: c.readers.recovery})
	err = afresh.readWithEitherToken(ctx, "the servers' health", func(ctx context.Context) (bool, error) {
		reply, err := c.consul(ctx).Operator().AutopilotServerHealth(nil)
		if err != nil {
			return false, err
		}
		for _, s := range reply.Servers {
			peer := cluster.RaftPeer{ID: s.ID, Addr: parseAddrPort(s.Address), Voter: s.Voter}
			servers = append(servers, ServerHealth{RaftPeer: peer, Name: s.Name, Healthy: s.Healthy})
		}
		return true, nil
	})
	return servers, err
}

// Progress asks a server how far it has come, and gives the Raft configuration that it had at that point.
func (c *Client) Progress(ctx context.Context) (cluster.Progress, []cluster.RaftPeer, error) {
	var reply struct {
		Stats struct {
			Raft struct {
				Contact       string `json:"last_contact"`
				Term          uint64 `json:"last_log_term,string"`
				Index         uint64 `json:"last_log_index,string"`
				Configuration string `json:"latest_configuration"`
			}
		}
	}
	asked := time.Now()
	if err := c.readSelf(ctx, &reply); err != nil {
		return cluster.Progress{}, nil, c.explain(ctx, err)
	}
	own := reply.Stats.Raft
	raft, err := c.Raft(ctx)
	stats := cluster.RaftStats{LastContact: own.Contact, LastTerm: own.Term, LastIndex: own.Index}
	return stats.Progress(asked, raft), parseRaftPeers(own.Configuration), err
}
