package memcluster

import (
	"context"
	"errors"
	"slices"

	"github.com/consul-join/consul-join/join/agent"
	"github.com/consul-join/consul-join/join/internal/cluster"
)

// An agent in memory is called without a token, and has no services and no DNS port.

// Token implements [cluster.Examinable].
func (a *Agent) Token() (inUse, recovery string) { return "", "" }

// HasAgentToken implements [cluster.Examinable].
func (a *Agent) HasAgentToken() bool { return false }

// AsAgent implements [cluster.Examinable].
func (a *Agent) AsAgent() cluster.Examinable { return nil }

// KeepingToken implements [cluster.Examinable].
func (a *Agent) KeepingToken() cluster.Examinable { return a }

// SeesServices implements [cluster.Examinable].
func (a *Agent) SeesServices(context.Context) bool { return false }

// AgentTokenIsUnknown implements [cluster.Examinable].
func (a *Agent) AgentTokenIsUnknown(context.Context) bool { return false }

// DefaultTokenSees implements [cluster.Examinable].
func (a *Agent) DefaultTokenSees(context.Context) (service string, unknown bool, err error) {
	return "", false, nil
}

// HiddenFromDefaultToken implements [cluster.Examinable].
func (a *Agent) HiddenFromDefaultToken(context.Context, string) []string { return nil }

// Services implements [cluster.Examinable].
func (a *Agent) Services(context.Context, *cluster.Self, []agent.Definition, bool) (cluster.Services, error) {
	return cluster.Services{}, nil
}

// RaftConfiguration implements [cluster.Examinable], for a caller without operator read.
func (a *Agent) RaftConfiguration(context.Context) []cluster.RaftPeer { return nil }

// ACLReplication implements [cluster.Examinable]. Each datacenter in memory is its own primary.
func (a *Agent) ACLReplication(context.Context) (cluster.ACLReplication, error) {
	return cluster.ACLReplication{}, nil
}

// ReachDatacenter implements [cluster.Examinable].
func (a *Agent) ReachDatacenter(ctx context.Context, name string) error {
	members, err := a.Members(ctx, cluster.WAN)
	answers := func(server cluster.Member) bool {
		return server.Datacenter == name &&
			a.AskServer(ctx, cluster.ServerQuery{Server: server}).Outcome != cluster.RPCUnreachable
	}
	if err == nil && !slices.ContainsFunc(cluster.AliveServers(members), answers) {
		return errors.New("no path to datacenter")
	}
	return err
}

// KnowsToken implements [observe.Network].
func (a *Agent) KnowsToken(context.Context, cluster.ServerQuery, string) (bool, error) {
	return false, nil
}

// Forward implements [observe.Network].
func (a *Agent) Forward(ctx context.Context, query cluster.ServerQuery, datacenter string) (failure string, err error) {
	servers := a.Behind(query.Server.Addr)
	if len(servers) == 0 {
		return "", errRPC
	}
	if err := servers[0].ReachDatacenter(ctx, datacenter); err != nil {
		return err.Error(), nil
	}
	return "", nil
}
