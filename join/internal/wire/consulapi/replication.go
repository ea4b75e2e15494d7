package consulapi

import (
	"context"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// ACLReplication reads the leader's state of it. That needs no token.
func (c *Client) ACLReplication(ctx context.Context) (cluster.ACLReplication, error) {
	status, _, err := c.consul(withToken(ctx, "")).ACL().Replication(nil)
	if err != nil {
		return cluster.ACLReplication{}, c.explainStatus(ctx, err)
	}
	if status == nil || !status.Enabled {
		return cluster.ACLReplication{}, nil
	}
	return cluster.ACLReplication{
		Source: status.SourceDatacenter, LastSuccess: status.LastSuccess,
		LastError: status.LastError, LastErrorMessage: clip(status.LastErrorMessage),
	}, nil
}
