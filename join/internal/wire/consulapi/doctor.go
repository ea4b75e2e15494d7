package consulapi

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// Token gives the token in use, and the recovery token where that is known. Both are secrets.
func (c *Client) Token() (inUse, recovery string) { return c.tokens.token(), c.readers.recovery }

// HasAgentToken reports whether the agent's own token is known.
func (c *Client) HasAgentToken() bool { return c.readers.agent != "" }

// AsAgent gives a client that reads with the agent's own token, or nil if there is no other to try.
func (c *Client) AsAgent() cluster.Examinable {
	if c.readers.agent == "" || c.readers.agent == c.tokens.token() {
		return nil
	}
	return c.WithToken(c.readers.agent)
}

// KeepingToken gives a client that treats the token in use as the recovery
// token, and so never has it sent on to the servers.
func (c *Client) KeepingToken() cluster.Examinable {
	derived := *c
	derived.readers = newReadTokens(Config{AgentToken: c.readers.agent, RecoveryToken: c.tokens.token()})
	return &derived
}

// ReachLeader makes a read that only the leader answers. It sends no token:
// ACLs then empty the answer, and log nothing.
func (c *Client) ReachLeader(ctx context.Context) error {
	_, _, err := c.consul(withToken(ctx, "")).Health().Node(anyNode, nil)
	if isForbidden(err) {
		return nil // a denial is about the agent's default token, and not about the leader
	}
	return c.explainStatus(ctx, err)
}

// ReachDatacenter has the agent get an answer from another datacenter.
func (c *Client) ReachDatacenter(ctx context.Context, name string) error {
	_, err := c.consul(ctx).Status().LeaderWithQueryOptions(&api.QueryOptions{Datacenter: name})
	return c.explainStatus(ctx, err)
}

// SeesServices reports whether the token in use may read one of the agent's
// services, which a recovery token never may.
func (c *Client) SeesServices(ctx context.Context) bool {
	local, err := c.consul(ctx).Agent().Services()
	return err == nil && len(local) > 0
}

// RaftConfiguration reads one server's own. Where ACLs deny it the agent logs that, so it is not for a healthy cluster.
func (c *Client) RaftConfiguration(ctx context.Context) (peers []cluster.RaftPeer) {
	_ = c.readWithEitherToken(ctx, "Raft's configuration", func(ctx context.Context) (bool, error) {
		reply, err := c.consul(ctx).Operator().RaftGetConfiguration(fromAnyServer())
		if err != nil {
			return false, err
		}
		for _, s := range reply.Servers {
			peers = append(peers, cluster.RaftPeer{ID: s.ID, Addr: parseAddrPort(s.Address), Voter: s.Voter})
		}
		return true, nil
	}) // without it, every peer is taken for a voter
	return peers
}

// ACLReplication reads the leader's state of it. That needs no token.
func (c *Client) ACLReplication(ctx context.Context) (cluster.ACLReplication, error) {
	status, _, err := c.consul(withToken(ctx, "")).ACL().Replication(nil)
	if err != nil || status == nil || !status.Enabled {
		return cluster.ACLReplication{}, c.explainStatus(ctx, err)
	}
	return cluster.ACLReplication{
		Source: status.SourceDatacenter, LastSuccess: status.LastSuccess,
		LastError: status.LastError, LastErrorMessage: clip(status.LastErrorMessage),
	}, nil
}

// AgentTokenIsUnknown reports whether the servers say that the agent's own token does not exist.
func (c *Client) AgentTokenIsUnknown(ctx context.Context) bool {
	if c.readers.agent == "" {
		return false
	}
	_, err := c.consul(withToken(ctx, c.readers.agent)).Agent().Services()
	return isUnknownToken(err)
}

// DefaultTokenSees gives a service of which the agent's default token may read
// an instance, or "". unknown is set where the servers do not know that token.
func (c *Client) DefaultTokenSees(ctx context.Context) (service string, unknown bool, err error) {
	const servicesTried = 3
	catalog := c.consul(withToken(ctx, "")).Catalog()
	names, _, err := catalog.Services(fromAnyServer())
	for _, name := range cluster.First(servicesTried, slices.Sorted(maps.Keys(names))) {
		var instances []*api.CatalogService
		instances, _, err = catalog.Service(name, "", fromAnyServer())
		if len(instances) > 0 {
			return name, false, nil
		}
	}
	if isForbidden(err) {
		return "", true, nil
	}
	return "", false, err
}

// HiddenFromDefaultToken names the agent's passing services, if its default token may read none of its services.
// DNS leaves out a failing one whatever its token, so the look-up of that would prove nothing.
func (c *Client) HiddenFromDefaultToken(ctx context.Context, node string) (names []string) {
	shown, _, err := c.consul(withToken(ctx, "")).Catalog().Node(node, fromAnyServer())
	if err != nil {
		return nil
	}
	if shown != nil {
		delete(shown.Services, "consul")
		if len(shown.Services) > 0 {
			return nil
		}
	}
	_ = c.readWithEitherToken(ctx, "the catalog", func(ctx context.Context) (bool, error) {
		services, err := c.consul(ctx).Agent().Services()
		if err != nil || len(services) == 0 {
			return false, err
		}
		checks, _, err := c.consul(ctx).Health().Node(node, fromAnyServer())
		for _, s := range services {
			failsIt := func(check *api.HealthCheck) bool {
				return check != nil && check.Status != api.HealthPassing && (check.ServiceID == "" || check.ServiceID == s.ID)
			}
			if s != nil && len(checks) > 0 && !slices.ContainsFunc(checks, failsIt) {
				names = append(names, s.Service)
			}
		}
		return len(checks) > 0, err
	}) // without their names, they can't be looked up
	slices.Sort(names)
	return names
}
