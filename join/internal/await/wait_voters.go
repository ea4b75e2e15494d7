package await

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/internal/consulapi"
	"github.com/consul-join/consul-join/join/internal/probe"
	"github.com/consul-join/consul-join/join/internal/serverrpc"
)

// knockLimit is for a stopped server's host to refuse a connection.
const knockLimit = 250 * time.Millisecond

const needOperatorRead = `pass a token with operator = "read"; the recovery token won't do`

// checkVoters counts the voters that have caught up. The leader's assessment
// can be seconds old, so a server that has since left or stopped is taken off.
func (c Condition) checkVoters(ctx context.Context, agent cluster.Agent, raft cluster.Raft, parts *conditionParts) *cluster.Error {
	api, _ := agent.(*consulapi.Client)
	if api == nil {
		return cluster.Fail(cluster.ReasonUsage, "voters can be counted only through a Client")
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Limit)
	defer cancel()
	wanted := cluster.Count(c.Voters, "voter", "voters")
	if !raft.Leader.IsValid() {
		if len(raft.Peers) == 0 {
			// This may be the word of a new server with no log. A client keeps to it until a call there fails.
			_ = api.ReachLeader(ctx)
		}
		parts.add(false, wanted+" (there is no leader to count them)")
		return nil
	}
	servers, err := api.ServerHealth(ctx)
	if err != nil && cluster.AsFailure(err, cluster.ReasonAgentUnreachable).Reason == cluster.ReasonAccessDenied {
		return cluster.Fail(cluster.ReasonAccessDenied, "the token may not read which servers are voters").WithHint(needOperatorRead)
	} else if err != nil {
		parts.add(false, fmt.Sprintf("%s (the leader did not count them: %s)", wanted, probe.StatusError(err)))
		return nil
	}

	shortfalls := slices.DeleteFunc(cluster.Each(ctx, servers, func(ctx context.Context, server cluster.ServerHealth) string {
		switch {
		case !slices.Contains(raft.Peers, server.Addr):
			return server.Name + " has left"
		case refusesConnections(ctx, server):
			return server.Name + " has stopped"
		case !server.Healthy:
			return server.Name + " is failing or behind"
		case !server.Voter:
			return server.Name + " does not vote yet"
		}
		return ""
	}), func(shortfall string) bool { return shortfall == "" })
	if have := len(servers) - len(shortfalls); have < c.Voters && len(shortfalls) > 0 {
		slices.Sort(shortfalls)
		parts.add(false, fmt.Sprintf("more voters (%d of %d voters; %s)", have, c.Voters, strings.Join(shortfalls, ", ")))
	} else {
		parts.addCount(have, c.Voters, "voters")
	}
	return nil
}

// refusesConnections takes silence for nothing: this host may have no way to the port.
func refusesConnections(ctx context.Context, server cluster.ServerHealth) bool {
	ctx, cancel := context.WithTimeout(ctx, knockLimit)
	defer cancel()
	_, err := serverrpc.Greet(ctx, serverrpc.Request{Addr: server.Addr})
	return err != nil && strings.Contains(err.Error(), "refused")
}
