package consulapi

import (
	"context"
	"net/netip"
	"net/url"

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
	// One after the other, so that a token which is denied is denied once.
	var entry struct{ Node *struct{ ID, Address string } }
	if err := c.readStale(ctx, "/v1/catalog/node/", name, &entry); err != nil || entry.Node == nil {
		return cluster.CatalogNode{}, err
	}
	var checks []struct{ CheckID, Status string }
	if err := c.readStale(ctx, "/v1/health/node/", name, &checks); err != nil {
		return cluster.CatalogNode{}, err
	}
	ip, _ := netip.ParseAddr(entry.Node.Address) // an invalid address matches nothing
	node := cluster.CatalogNode{Found: true, ID: entry.Node.ID, IP: ip.Unmap()}
	for _, check := range checks {
		node.Alive = node.Alive || check.CheckID == "serfHealth" && check.Status == "passing"
	}
	return node, nil
}

func (c *Client) readStale(ctx context.Context, path, name string, reply any) error {
	return c.readJSON(ctx, path+url.PathEscape(name)+"?stale", reply)
}
