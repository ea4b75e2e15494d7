package round

import (
	"context"
	"slices"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/observe"
	"github.com/consul-join/consul-join/join/internal/rule"
	"github.com/consul-join/consul-join/join/report"
)

// readAgentState asks the agent who it is and, side by side, who leads. A denial
// is a part of the account, since the status API needs no token.
func readAgentState(ctx context.Context, config *Config) (rule.AgentState, *report.Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var state rule.AgentState
	status := make(chan *report.Error, 1)
	go func() {
		status <- cluster.Catch(func() {
			if config.Pool == cluster.LAN {
				state.Raft, state.RaftErr = observe.ReadRaft(ctx, config.Agent)
			}
		})
	}()

	self, err := observe.ReadSelf(ctx, config.Agent.SelfOrPartial)
	if err != nil && err.Reason != report.CodeAccessDenied {
		cancel()
		<-status
		return rule.AgentState{}, err
	}
	if bug := <-status; bug != nil {
		return rule.AgentState{}, bug
	}
	state.Self, state.Denial = self, err
	if self == nil || self.In(config.Pool).Bind.Addr().IsUnspecified() {
		state.LocalIPs = config.Network.LocalIPs()
	}
	return state, nil
}

func (c *Config) otherPoolsPorts(self *cluster.Self) []uint16 {
	other := cluster.OtherPool(c.Pool)
	ports := []uint16{cluster.OwnPort(&c.Profile, self, other), cluster.UsualPort(other)}
	return slices.DeleteFunc(ports, func(port uint16) bool { return port == cluster.OwnPort(&c.Profile, self, c.Pool) })
}
