package round

import (
	"context"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// readAccount asks the agent who it is and, side by side, who leads. A denial
// is a part of the account, since the status API needs no token.
func readAccount(ctx context.Context, config *Config) (rule.Account, *report.Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var account rule.Account
	status := make(chan *report.Error, 1)
	go func() {
		status <- cluster.Catch(func() {
			if config.Pool == cluster.LAN {
				account.Raft, account.RaftErr = observe.ReadRaft(ctx, config.Agent)
			}
		})
	}()

	self, err := observe.ReadSelf(ctx, config.Agent.SelfOrPartial)
	if err != nil && err.Reason != report.CodeAccessDenied {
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

func (c *Config) otherPoolsPorts(self *cluster.Self) []uint16 {
	other := cluster.OtherPool(c.Pool)
	ports := []uint16{cluster.OwnPort(&c.Profile, self, other), cluster.UsualPort(other)}
	return slices.DeleteFunc(ports, func(port uint16) bool { return port == cluster.OwnPort(&c.Profile, self, c.Pool) })
}
