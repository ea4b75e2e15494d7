package consulapi

import (
	"context"
	"net/netip"
	"sync"

	"github.com/hashicorp/consul/api"

	"github.com/consul-join/consul-join/join/internal/cluster"
)

// CatalogNode reads what the catalog has under a node name, from any server
// and without waiting for a leader.
func (c *Client) CatalogNode(ctx context.Context, name string) (node cluster.CatalogNode, err error) {
	err = c.readWithEitherToken(ctx, "the catalog", func(ctx context.Context) (bool, error) {
		node, err = c.readNode(ctx, name)
		return node.Found, err
	})
	return node, err
}

// nodeReply is api.CatalogNode without the services, whose many types slow the start of every check.
type nodeReply struct{ Node *api.Node }

func (c *Client) readNode(ctx context.Context, name string) (cluster.CatalogNode, error) {
	consul := c.consul(ctx)
	readChecks := sync.OnceValues(func() (api.HealthChecks, error) {
		checks, _, err := consul.Health().Node(name, fromAnyServer())
		return checks, err
	})
	// With ACLs it is one after the other, so that a token which is denied is denied once.
	if c.aclsOff.Load() {
		var early sync.WaitGroup
		defer early.Wait()
		early.Go(func() { _, _ = readChecks() })
	}
	var entry nodeReply
	meta, err := consul.Raw().Query("/v1/catalog/node/"+name, &entry, fromAnyServer())
	if err != nil || entry.Node == nil {
		return cluster.CatalogNode{}, err
	}
	checks, err := readChecks()
	if err != nil {
		return cluster.CatalogNode{}, err
	}
	ip, _ := netip.ParseAddr(entry.Node.Address) // an invalid address matches nothing
	node := cluster.CatalogNode{Found: true, ID: entry.Node.ID, IP: ip.Unmap(), Leaderless: !meta.KnownLeader}
	for _, check := range checks {
		if check != nil && check.CheckID == serfHealth {
			node.Admitted, node.Alive = true, check.Status == api.HealthPassing
		}
	}
	return node, nil
}

// serfHealth is the ID of the check that the leader keeps of a node.
const serfHealth = "serfHealth"

func fromAnyServer() *api.QueryOptions { return &api.QueryOptions{AllowStale: true} }

// anyNode is the name that a read asks for when only the fact of an answer matters. No such node need exist.
const anyNode = "consul-join"

// ReadConsistently makes a read that the leader answers only once a quorum has
// confirmed that it leads. It sends no token: ACLs then empty the answer, and log nothing.
func (c *Client) ReadConsistently(ctx context.Context) error {
	_, _, err := c.consul(withToken(ctx, "")).Catalog().Node(anyNode, &api.QueryOptions{RequireConsistent: true})
	return c.explainStatus(ctx, err)
}
