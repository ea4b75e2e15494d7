package consulapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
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
	var reply struct {
		Servers []struct {
			ID, Name, Address string
			Voter, Healthy    bool
		}
	}
	err = afresh.readWithEitherToken(ctx, "the servers' health", func(ctx context.Context) (bool, error) {
		err := c.readJSON(ctx, "/v1/operator/autopilot/health", &reply)
		// This is how Consul says that some server is unhealthy. The body is the same.
		if status, ok := errors.AsType[*statusError](err); ok && status.code == http.StatusTooManyRequests && json.Unmarshal([]byte(status.body), &reply) == nil {
			return true, nil
		}
		return true, err
	})
	for _, s := range reply.Servers {
		peer := cluster.RaftPeer{ID: s.ID, Addr: parseAddrPort(s.Address), Voter: s.Voter}
		servers = append(servers, ServerHealth{RaftPeer: peer, Name: s.Name, Healthy: s.Healthy})
	}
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
	if err := c.readJSON(ctx, "/v1/agent/self", &reply); err != nil {
		return cluster.Progress{}, nil, c.explain(ctx, err)
	}
	own := reply.Stats.Raft
	raft, err := c.Raft(ctx)
	stats := cluster.RaftStats{LastContact: own.Contact, LastTerm: own.Term, LastIndex: own.Index}
	return stats.Progress(asked, raft), parseRaftPeers(own.Configuration), err
}
