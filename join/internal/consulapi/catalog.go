package consulapi

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"sync"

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

func (c *Client) readNode(ctx context.Context, name string) (cluster.CatalogNode, error) {
	if node, reused, err := c.node.reuse(ctx, func() (serfHealth, error) { return c.readSerfHealth(ctx, name) }); reused || err != nil {
		return node, err
	}
	// With ACLs it is one after the other, so that a token which is denied is denied once.
	readHealth := sync.OnceValues(func() (serfHealth, error) { return c.readSerfHealth(ctx, name) })
	if c.aclsOff.Load() {
		var early sync.WaitGroup
		defer early.Wait()
		early.Go(func() { _, _ = readHealth() })
	}
	var entry struct{ Node *struct{ ID, Address string } }
	if err := c.readStale(ctx, "/v1/catalog/node/", name, &entry); err != nil || entry.Node == nil {
		return cluster.CatalogNode{}, err
	}
	health, err := readHealth()
	if err != nil {
		return cluster.CatalogNode{}, err
	}
	ip, _ := netip.ParseAddr(entry.Node.Address) // an invalid address matches nothing
	node := cluster.CatalogNode{Found: true, ID: entry.Node.ID, IP: ip.Unmap(), Admitted: health.CheckID != "", Alive: health.Status == "passing"}
	if node.Alive {
		c.node.keep(health, node)
	}
	return node, nil
}

// serfHealth is the check that the leader keeps of a node. Its indexes move
// when the node fails, or is registered anew.
type serfHealth struct {
	Node, CheckID, Status    string
	CreateIndex, ModifyIndex uint64
}

func (c *Client) readSerfHealth(ctx context.Context, name string) (serfHealth, error) {
	var checks []serfHealth
	err := c.readStale(ctx, "/v1/health/node/", name, &checks)
	if i := slices.IndexFunc(checks, func(check serfHealth) bool { return check.CheckID == "serfHealth" }); i >= 0 {
		return checks[i], err
	}
	return serfHealth{}, err
}

func (c *Client) readStale(ctx context.Context, path, name string, reply any) error {
	return c.readJSON(ctx, path+url.PathEscape(name)+"?stale", reply)
}
