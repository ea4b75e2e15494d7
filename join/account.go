package join

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/rule"
)

// The time for each read from the agent. None may stall a round.
const (
	statusLimit = time.Second
	readLimit   = 10 * time.Second
)

// readAccount asks the agent who it is and, side by side, who leads. A denial
// is a part of the account, since the status API needs no token.
func readAccount(ctx context.Context, config *Config) (rule.Account, *cluster.Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var account rule.Account
	status := make(chan *cluster.Error, 1)
	go func() {
		status <- cluster.Catch(func() {
			if config.Pool == LAN {
				account.Raft, account.RaftErr = readRaft(ctx, config.Agent)
			}
		})
	}()

	self, err := readSelf(ctx, acceptingPartial(config.Agent))
	if err != nil && err.Reason != ReasonAccessDenied {
		cancel()
		<-status
		return rule.Account{}, err
	}
	if bug := <-status; bug != nil {
		return rule.Account{}, bug
	}
	account.Self, account.Denial = self, err
	if self == nil || self.In(config.Pool).Bind.Addr().IsUnspecified() {
		account.LocalIPs = config.Network.LocalIPs()
	}
	return account, nil
}

func readSelf(ctx context.Context, agent Agent) (*Self, *cluster.Error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	self, err := agent.Self(ctx)
	if err != nil {
		return nil, cluster.AsFailure(imported(err), ReasonAgentUnreachable)
	}
	return &self, nil
}

func readMemberList(ctx context.Context, agent Agent, pool Pool) ([]Member, *cluster.Error) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	members, err := agent.Members(ctx, pool)
	if err != nil {
		return nil, cluster.AsFailure(imported(err), ReasonAgentUnreachable)
	}
	return members, nil
}

func readRaft(ctx context.Context, agent Agent) (Raft, error) {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	raft, err := agent.Raft(ctx)
	if err != nil {
		return Raft{}, err
	}
	return raft, nil
}

// ownPort gives the agent's gossip port for a pool, or zero if it is not known.
func (c *Config) ownPort(self *Self, pool Pool) uint16 {
	configured := c.Configured.LANPort
	if pool == WAN {
		configured = c.Configured.WANPort
	}
	if self == nil {
		return configured
	}
	own := self.In(pool)
	return cmp.Or(own.Bind.Port(), own.Advertise.Port(), configured)
}

// targetPort gives the port for targets that have none.
func (c *Config) targetPort(self *Self) uint16 {
	return cmp.Or(c.Port, c.ownPort(self, c.Pool), cluster.UsualPort(c.Pool))
}

func (c *Config) otherPoolsPorts(self *Self) []uint16 {
	other := cluster.OtherPool(c.Pool)
	ports := []uint16{c.ownPort(self, other), cluster.UsualPort(other)}
	return slices.DeleteFunc(ports, func(port uint16) bool { return port == c.ownPort(self, c.Pool) })
}
